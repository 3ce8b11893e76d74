// The two sockets' methods. Each checks its parameters and hands them to the engine; docs/socket.md describes them.
#pragma once

#include "engine/engine.h"
#include "net/rpc_server.h"

namespace interlock::app {

net::Methods agent_methods(engine::Engine& engine);
net::Methods operator_methods(engine::Engine& engine);

}  // namespace interlock::app
