#pragma once

#include "sandbox/warden/mounts.h"
#include "sandbox/warden/warden.h"

namespace interlock::sandbox::warden {

// Names gVisor's kernel once it has booted.
inline const std::string kPidFile = kStage + "/pid";

// Writes the OCI bundle's config.json and boots it with runsc, with `channel` as init's descriptor 0.
Result<void> boot_bundle(const Spec& spec, int channel);

}  // namespace interlock::sandbox::warden
