// What rules call a tool that is none of the built-in ones.
#pragma once

#include "adapters/hooks/event.h"

namespace interlock::hooks {

// What every host's tool for starting a sub-agent is called.
constexpr std::string_view kAgentTool = "Agent";

// An MCP tool is mcp__SERVER__TOOL under every host. For Copilot this may read the user's list of servers.
std::string policy_name(const Event& event);

}  // namespace interlock::hooks
