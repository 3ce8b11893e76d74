// Single calls on the operator's socket.
#pragma once

#include "model/home.h"
#include "model/people/roster.h"
#include "net/unix/rpc_client.h"

namespace interlock::adapters {

Result<net::RpcClient> connect_as_operator(const Home& home);
bool has_daemon(const Home& home);
// Every error is `unavailable`, whatever the daemon found wrong.
Result<Json> ask_daemon(const Home& home, std::string_view method, Json params = Json::object());
Result<Roster> ask_for_roster(const Home& home);

// The method `audit.erase`, while no daemon runs.
Result<Json> erase_offline(const Home& home, const Json& params);

}  // namespace interlock::adapters
