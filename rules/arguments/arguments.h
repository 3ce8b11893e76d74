// Reading a call's arguments, whatever shape a tool gives them.
#pragma once

#include "base/json/json.h"
#include "base/text/text.h"

namespace interlock::rules {

// Each string, number and boolean in `value`, as text, with the key that it stands under.
void each_leaf(const Json& value, const std::function<void(std::string_view key, const std::string& text)>& visit);

// The leaves of the arguments of that name. "a.b" is `b` inside `a`, or inside each item if `a` is a list.
Strings argument_values(const Json& args, std::string_view name);

// A string as it is, and anything else as lines of "key: value".
std::string as_text(const Json& value);

}  // namespace interlock::rules
