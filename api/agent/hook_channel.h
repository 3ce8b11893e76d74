// The socket that a confined agent's hook calls. It has those of the agents' methods that a hook needs, with the same
// parameters, but `session` is only the agent's own id for a conversation.
#pragma once

#include "api/agent/admission.h"
#include "engine/confined/confined_calls.h"

namespace interlock::api {

struct HookChannels {
  net::Loop& loop;
  engine::CommandServices services;
  engine::AgentApi& api;
  std::shared_ptr<Admission> admission;

  // For a command that is an agent. The channel is open until the reply that this returns is called.
  Reply<Json> open(const engine::Call& command, const Reply<Json>& reply) const;
};

// Checks a `profile`, as `exec` takes it.
Result<AgentProfile> read_profile(const Json& given);

}  // namespace interlock::api
