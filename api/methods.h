// The two sockets' methods. Each checks its parameters and hands them to the engine; docs/socket.md describes them.
#pragma once

#include "api/reviews.h"
#include "engine/operator/operator_api.h"
#include "net/rpc/rpc_server.h"

namespace interlock::api {

// Without `has_default`, a request needs a token.
net::Methods agent_methods(engine::Engine& engine, bool has_default);

// What operators can ask, by whatever way they come. Each method checks the role itself.
using OperatorMethod = std::function<void(const Json& params, const engine::Operator& who, const Reply<Json>& reply)>;
std::map<std::string, OperatorMethod, std::less<>> operator_table(engine::Engine& engine);
// Those, for the user at the other end of the socket.
net::Methods operator_methods(engine::Engine& engine, Reviews& reviews);

}  // namespace interlock::api
