#pragma once

#include "cli/prompt/prompter.h"
#include "net/unix/rpc_client.h"

namespace interlock::cli {

// Makes a streamed `exec` call. If the command is allowed, joins this process's input, output, terminal and signals to
// it until it ends. What is held meanwhile goes to `prompter`. Returns the call's result.
Result<Json> exec_attached(net::RpcClient& daemon, Json params, Prompter& prompter);

}  // namespace interlock::cli
