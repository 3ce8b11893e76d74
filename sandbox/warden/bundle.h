#pragma once

#include "base/json/json.h"
#include "base/result.h"
#include "sandbox/warden/mounts.h"

namespace interlock::sandbox::warden {

// Names gVisor's kernel once it has booted.
inline const std::string kPidFile = kStage + "/pid";

// Writes the OCI bundle's config.json and boots it with runsc, with `channel` as init's descriptor 0.
// `as_host_root` says that the warden is the host's real root.
Result<void> boot_bundle(const Json& spec, int channel, bool as_host_root);

}  // namespace interlock::sandbox::warden
