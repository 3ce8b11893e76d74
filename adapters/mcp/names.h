// The names under which the daemon knows a session, a server and its tools. Neither the model nor the server has a say
// in the first two.
#pragma once

#include "adapters/tool_name.h"

namespace interlock::mcp {

// One for each folder in which an agent is started, so that all its servers share it, also after a restart.
std::string usual_session();

// "filesystem" for `npx -y @modelcontextprotocol/server-filesystem@1.0 /srv`.
std::string name_from_command(const Strings& argv);
// "linear-app" for mcp.linear.app.
std::string name_from_host(std::string_view host);
Result<void> check_server_name(std::string_view name);

// mcp__SERVER__rpc:METHOD, for what is judged and is no tool call.
std::string name_of_method(std::string_view server, std::string_view method);

}  // namespace interlock::mcp
