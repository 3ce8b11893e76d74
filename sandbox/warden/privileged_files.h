#pragma once

#include "base/result.h"

namespace interlock::sandbox::warden {

// Keeps this thread, and all that it starts, from making a file of the host's that would give its privileges to whoever
// runs it. So there is never one, not even for a moment or after a crash, and the owner's own are never changed.
//
// A change of mode succeeds without the setuid and setgid bits, except on a folder, where they give nothing. A file
// that is privileged already cannot be opened to more users, or written through a memory map, which would keep that.
// Devices and file capabilities need rights that gVisor does not have.
Result<void> forbid_privileged_files();

}  // namespace interlock::sandbox::warden
