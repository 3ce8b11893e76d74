#pragma once

#include "engine/engine.h"
#include "net/rpc/rpc_server.h"

namespace interlock::api {

// Adds the operator's `storage.*` methods. The daemon opens no path of the host for them: the command line does that
// half of a copy, with the operator's own rights. docs/storage.md describes them.
net::Methods with_storage_methods(engine::Engine& engine, net::Methods methods);

}  // namespace interlock::api
