// From an argument to the files that it names, and what is on the disk there.
#pragma once

#include "rules/facts/facts.h"
#include "rules/shell/words/field.h"

namespace interlock::rules::shell {

// The absolute paths that `name` may mean from `folders`; none if that is not known.
Strings locate(const Field& name, const Folders& folders);
// Where a shell in `folders` is after changing to `name`.
Folders enter(const Field& name, const Folders& folders);
// /dev/stdin, /dev/fd/3 and their kin, which stand for a descriptor that is already open.
bool is_descriptor(const Field& name);

// Whether something is there that is no folder.
bool is_file(const std::string& path);
// Whether `name` certainly means one such file.
bool is_one_file(const Field& name, const Folders& folders);

// Reads a program's settings, whatever an agent has put in their place.
// Empty if there is no such file; nothing if it is too large or is not a regular file. Opening a FIFO does not block.
std::optional<std::string> read_regular(const std::string& path);

// Adds one use for each path that `name` may mean. Descriptors and /dev/null are no files, and a plain file has no
// reach beyond itself.
void add_file(Part& part, const Field& name, const Folders& folders, FileUse::Action action,
              FileUse::Reach reach = FileUse::Reach::file);

}  // namespace interlock::rules::shell
