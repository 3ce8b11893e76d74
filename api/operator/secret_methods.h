#pragma once

#include "engine/engine.h"
#include "net/rpc/rpc_server.h"

namespace interlock::api {

// `methods`, with secrets.set, secrets.list and secrets.remove added; docs/credentials.md describes them. It also
// destroys the key of any value whose removal a crash cut short.
net::Methods with_secret_methods(engine::Engine& engine, net::Methods methods);

}  // namespace interlock::api
