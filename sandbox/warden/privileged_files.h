#pragma once

#include <linux/seccomp.h>
#include <sys/stat.h>

#include <cstdint>
#include <optional>

namespace interlock::sandbox::warden {

constexpr uint32_t kSetId = S_ISUID | S_ISGID;
constexpr uint32_t kFchmodat2 = 452;  // on every architecture

// Keeps a stopped call from making a file of the host's that would give its privileges to whoever runs it. So there is
// never one, not even for a moment or after a crash, and the owner's own are never changed. Gives the call's errno,
// which is 0 for success; nothing if it may go ahead as it is.
//
// A change of mode succeeds without the setuid and setgid bits, except on a folder, where they give nothing. A file
// that is privileged already cannot be opened to more users, or written through a memory map, which would keep that.
// Devices and file capabilities need rights that gVisor does not have.
std::optional<int> keep_unprivileged(const seccomp_notif& call);

}  // namespace interlock::sandbox::warden
