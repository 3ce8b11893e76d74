// Reads what a stopped system call of gVisor's would do to the host's files.
#pragma once

#include <linux/seccomp.h>

#include "base/result.h"
#include "sandbox/channel/file_change.h"

namespace interlock::sandbox::warden {

struct FileCall {
  FileChange change;
  int64_t bytes = 0;        // by which it may grow the folder
  bool only_opens = false;  // for writing, which changes nothing yet
  bool is_echo = false;
};

// The calls that always change a file. `openat` does so by its flags.
const std::vector<uint32_t>& changing_calls();

// Nothing if it is about no file in a slot. An error means that this could not be told.
Result<std::optional<FileCall>> read_call(const seccomp_notif& call);

}  // namespace interlock::sandbox::warden
