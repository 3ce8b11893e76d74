#pragma once

#include <string>
#include <vector>

#include "base/sandbox_settings.h"
#include "base/user.h"
#include "sandbox/protocol.h"

namespace interlock::sandbox {

// The frames that make a new sandbox fit to work in: a clean environment that names the proxy, and the few files that
// programs expect. Of the user's own settings, only the name and address that git commits under go in.
std::vector<Frame> furnishings(const User& user, const SandboxSettings& settings);

}  // namespace interlock::sandbox
