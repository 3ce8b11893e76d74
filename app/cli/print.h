// Printing for people. Whatever passes through here is made printable first, since much of it was written by an agent.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/text.h"

namespace interlock::app {

void print_line(std::string_view text = "");
// On stderr, after the program's name.
void complain(std::string_view text);
// One line; or for an array, one for each item.
void print_json(const Json& value);
// Columns as wide as their widest cell.
void print_table(const std::vector<Strings>& rows);
// A name, and text beside it that may have several lines.
void print_field(std::string_view name, std::string_view text);

// A score with where it came from.
void print_score(std::string_view name, const Json& score);
// Each score of a decision with where it came from, and what would let the call pass.
void print_decision(const Json& decision);
// The same for a recorded one, with its whole call.
void print_recorded(const Json& view);
// One line for a record's envelope.
std::string record_line(const Json& envelope);

}  // namespace interlock::app
