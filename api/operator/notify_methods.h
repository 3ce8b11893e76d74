#pragma once

#include "engine/services/notifier.h"
#include "net/rpc/rpc_server.h"

namespace interlock::api {

// `methods`, with notify.status and notify.test added. docs/notifications.md describes them.
net::Methods with_notify_methods(engine::Engine& engine, engine::Notifier& notifier, net::Methods methods);

}  // namespace interlock::api
