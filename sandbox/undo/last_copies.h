#pragma once

#include "sandbox/undo/git_folders.h"

namespace interlock::sandbox::undo {

// Taking back half of a move would leave the file nowhere, and so would removing an archive of what cannot come back.
// This takes such actions out of `plan`, and says whether there were any.
bool keep_last_copies(Plan& plan, const shadow::History& history, const shadow::Roots& roots, const Chains& undone,
                      GitFolders& git, const Wanted& wanted);

}  // namespace interlock::sandbox::undo
