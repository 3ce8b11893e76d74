#pragma once

#include "engine/agents/agent_keeper.h"
#include "net/rpc/rpc_server.h"

namespace interlock::api {

// Adds the operator's `agents.*` methods. They are not for browsers, where a stolen key could give itself a token.
net::Methods with_identity_methods(engine::Engine& engine, engine::AgentKeeper& keeper, net::Methods methods);

}  // namespace interlock::api
