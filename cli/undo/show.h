// Prints what `changes.list` and `changes.undo` answer.
#pragma once

#include "cli/print.h"

namespace interlock::cli {

// If `folds_git`, the files of each git folder share one line.
void print_changes(const Json& changes, bool folds_git, bool is_of_some_paths);
void print_undo_actions(const Json& undo, bool folds_git);
// What is not taken back, and why.
void print_undo_remarks(const Json& undo);

std::string count_of_files(int64_t count);

}  // namespace interlock::cli
