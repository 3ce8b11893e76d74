#pragma once

#include "sandbox/interface/credential.h"
#include "sandbox/interface/environment.h"

namespace interlock::sandbox {

// Names the proxy, holds the secrets' placeholders, and makes programs trust the agent's authority. No value or key is
// in it.
Environment proxy_environment(const AgentSecrets& secrets);

// Whether that needs a variable of this name for something else than a secret.
bool is_proxy_variable(const std::string& name);

}  // namespace interlock::sandbox
