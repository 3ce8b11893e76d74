// A pattern over the parts of a path: `*`, `?` and `[a-z]` within one part, and `**` for any number of parts.
#pragma once

#include "base/text/text.h"

namespace interlock {

bool has_wildcard(std::string_view part);

// `path` is relative, and empty for no parts at all. A name that starts with a dot is nothing special.
bool matches_glob(const Strings& pattern, std::string_view path);

// "{a,b}.txt" gives "a.txt" and "b.txt". Stops multiplying at a few hundred.
Strings expand_braces(std::string_view text);

}  // namespace interlock
