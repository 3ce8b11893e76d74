#pragma once

#include "sandbox/interface/runner.h"

namespace interlock::sandbox {

// Boots gVisor sandboxes, each by way of an interlock-warden.
Runner runsc_runner();

// Removes what sandboxes of this home could not remove themselves. Call it before any is booted.
void sweep_after_crash(const std::string& home);

}  // namespace interlock::sandbox
