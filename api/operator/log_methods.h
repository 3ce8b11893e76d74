#pragma once

#include "api/methods.h"
#include "engine/services/witnesses.h"
#include "net/rpc/rpc_server.h"

namespace interlock::api {

// `log.witnesses`, by whatever way the operator comes.
OperatorMethod witnesses_method(engine::Engine& engine, engine::Witnesses& witnesses);
// Adds the operator's methods for witnesses, their alarms and the signing key. docs/witnesses.md describes them.
net::Methods with_log_methods(engine::Engine& engine, engine::Witnesses& witnesses, net::Methods methods);

}  // namespace interlock::api
