#pragma once

#include <set>

#include "base/text/text.h"

namespace interlock::sandbox {

// What has happened to a folder's files other than by one sandbox's own system calls. Paths are absolute, as commands
// see them.
struct OutsideChanges {
  static constexpr size_t kMaxWritten = 4096;

  std::set<std::string> written;  // by their owner, or perhaps by another sandbox
  bool has_missed_some = false;
  Strings disarmed;
  Strings set_aside;  // the new names of those
};

}  // namespace interlock::sandbox
