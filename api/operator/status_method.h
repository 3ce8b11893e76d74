#pragma once

#include "console/site.h"
#include "engine/engine.h"
#include "net/rpc/rpc_server.h"

namespace interlock::api {

// The operator's `status`: settings and counts, and nothing that an agent wrote.
net::Methods::mapped_type status_method(engine::Engine& engine, const console::Site& site);

}  // namespace interlock::api
