#pragma once

#include "net/unix/rpc_client.h"

namespace interlock::cli {

// Makes a streamed `exec` call. If the command is allowed, joins this process's input, output, terminal and signals to
// it until it ends. Returns the call's result.
Result<Json> exec_attached(net::RpcClient& daemon, Json params);

}  // namespace interlock::cli
