#pragma once

#include "base/os/process.h"
#include "sandbox/warden/mounts.h"
#include "sandbox/warden/warden.h"

namespace interlock::sandbox::warden {

// Names gVisor's kernel once it has booted.
inline const std::string kPidFile = "/dev/shm/pid";

// Writes the OCI bundle's config.json and boots it with runsc, with `channel` as init's descriptor 0.
Result<void> boot_bundle(const Spec& spec, int channel, bool is_monitored);

// Has gVisor connect to `socket`, which is not yet bound, and report there each process that starts and each file that
// one opens. That has begun once the child has ended.
Result<Child> start_trace(const Spec& spec, const Fd& socket);

}  // namespace interlock::sandbox::warden
