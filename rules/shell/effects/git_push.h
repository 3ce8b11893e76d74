// Which of a remote's branches a push would replace or delete.
#pragma once

#include "rules/shell/descriptions/arguments.h"
#include "rules/shell/descriptions/use.h"

namespace interlock::rules::shell {

// Whether `git push` with these arguments, from one of `folders`, forces or deletes the remote's default branch. A
// branch that cannot be known may be that one.
bool overwrites_default_branch(const Arguments& push, const Folders& folders, const Setting& setting);

}  // namespace interlock::rules::shell
