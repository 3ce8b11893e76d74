// What follows from a part's downloads and installations, by its program's description.
#pragma once

#include "rules/facts/facts.h"
#include "rules/shell/descriptions/programs.h"

namespace interlock::rules::shell {

// A program that `downloads` calls a file after the end of its URL, which may be a name that a rule guards.
void name_downloads(Part& part, const Programs& programs);

// Whether an installation also runs code from this machine, which the agent may have written: a package given by its
// path, or a manifest with a script for the occasion. `changed` says that the line has written files before it.
bool installs_own_code(const Part& part, const Programs& programs, bool changed);

}  // namespace interlock::rules::shell
