// Printing for people. Whatever passes through here is made printable first, since much of it was written by an agent.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json/json.h"
#include "base/text/text.h"

namespace interlock::cli {

void print_line(std::string_view text = "");
// On stderr, after the program's name.
void complain(std::string_view text);
// One line; or for an array, one for each item.
void print_json(const Json& value);
// Columns as wide as their widest cell.
void print_table(const std::vector<Strings>& rows);

// A string as it is, and anything else as JSON.
std::string text_of(const Json& value);
// One line for a record's envelope.
std::string record_line(const Json& envelope);

}  // namespace interlock::cli
