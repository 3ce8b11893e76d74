// Arguments that name one thing, such as an order or a person, where an agent must gain nothing by how it writes them.
#pragma once

#include "base/json/json.h"
#include "base/text/text.h"

namespace interlock::rules {

// The strings and numbers at `name`, which is a path as for `argument_values`. An argument whose name differs only in
// case or punctuation counts too, since some tools accept those. Nothing if there is none, if an item of a list lacks
// it, or if one is of another type. The values point into `args`.
std::optional<std::vector<const Json*>> whole_values(const Json& args, std::string_view name);

// A string as it is, and a number as it was written.
std::string scalar_text(const Json& value);

// What the spellings of one key have in common: "#O-011" and "o11" give the same. Nothing if that cannot be told, as
// for text that is not ASCII.
std::optional<std::string> plain_key(std::string_view text);

// The `plain_key` of each of `whole_values`, once. None if any is unclear, or if there are very many.
Strings plain_keys(const Json& args, std::string_view name);

}  // namespace interlock::rules
