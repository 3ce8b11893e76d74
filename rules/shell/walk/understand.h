// From a shell line to the parts that it would run.
#pragma once

#include "rules/facts/facts.h"
#include "rules/shell/descriptions/programs.h"

namespace interlock::rules::shell {

// Never fails and never returns nothing: what it cannot follow becomes a part with `opaque` set. It runs nothing, and
// looks at the disk only to expand globs, tell folders from files and read a git remote's address.
// Paths come back absolute but unresolved, ".." and links included.
std::vector<Part> understand(std::string_view line, const Programs& programs, const Places& places);

}  // namespace interlock::rules::shell
