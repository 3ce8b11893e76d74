#pragma once

#include "base/os/user.h"
#include "model/settings/sandbox_settings.h"
#include "sandbox/channel/protocol.h"
#include "sandbox/interface/environment.h"

namespace interlock::sandbox {

// The few files that programs prewarm. Of the user's own settings, only the name and address that git commits under go
// in.
std::vector<Frame> system_files(const User& user, const std::string& git_identity);

// A clean environment that names the proxy and holds the secrets' placeholders, and the files that make programs trust
// the agent's authority. No value or key is in these. They can be sent again when the secrets change.
std::vector<Frame> environment_frames(const User& user, const SandboxSettings& settings, Environment proxy);

// Whether sandboxes need a variable of this name for something else than a secret.
bool is_reserved_variable(const std::string& name);

}  // namespace interlock::sandbox
