#pragma once

#include "sandbox/interface/credential.h"
#include "sandbox/interface/environment.h"

namespace interlock::sandbox {

// Names the proxy, holds the placeholders of the agent's secrets and the user's logins, and makes programs trust the
// authorities that stand in for their servers and for a confined agent's `models`. No value or key is in it.
Environment proxy_environment(const AgentSecrets& secrets, const AgentSecrets& logins,
                              const std::vector<Url>& models = {});
std::string system_authorities();

// Whether that needs a variable of this name for something else than a secret.
bool is_proxy_variable(const std::string& name);

}  // namespace interlock::sandbox
