#pragma once

#include "engine/services/key_keeper.h"
#include "net/rpc/rpc_server.h"

namespace interlock::api {

// Adds `keys.show` and `keys.rotate`. docs/keys.md describes them.
net::Methods with_key_methods(engine::Engine& engine, engine::KeyKeeper& keeper, net::Methods methods);

}  // namespace interlock::api
