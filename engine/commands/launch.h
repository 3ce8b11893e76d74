// Puts an allowed command in the sandbox's terms.
#pragma once

#include "engine/call/judgement.h"

namespace interlock::engine {

sandbox::BootSpec boot_spec(const Context& context, uid_t user);
sandbox::Command command_of(const Context& context, const Call& call, const Judgement& judgement);
// For one of a confined agent's tool calls. `history` is that agent's own folder.
sandbox::Step step_of(const Judgement& judgement, const std::string& history);

// How many an agent may have at once.
size_t share_of_sandboxes(const rules::Policy& policy, bool among_others);

// The hosts and ports that its line names.
std::vector<Endpoint> named_endpoints(const rules::Facts& facts);
bool installs_packages(const rules::Facts& facts);

}  // namespace interlock::engine
