// Reading named fields of a tool's output, which may have come as JSON, as JSON in a string, or in MCP's wrapping.
#pragma once

#include "base/json/json.h"
#include "base/text/text.h"

namespace interlock::rules {

// Larger outputs are not parsed, so they have no readers and their fields vouch for nothing.
constexpr size_t kMaxStructuredBytes = 1 << 20;

// The object or list that an output holds; null if it holds other text, or several things.
Json structure_of(const Json& output);

// The same, for an adapter that reports the output as text. Null if it is too large or too deep to send beside that.
Json fields_to_report(const Json& output);

// The values at `paths` that stand for all of `value`. Each item of a list of records is its own, so that is those
// that every item has. A path with "[]" after a list's name takes that list's items together, as does a list whose
// items hold nothing but the field and a name. Nothing if `value` holds no record at all, as an empty list does.
std::optional<Strings> common_values(const Json& value, const Strings& paths,
                                     const std::function<Strings(const std::string&)>& read);

}  // namespace interlock::rules
