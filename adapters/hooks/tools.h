// A host's tools, as the calls that the policy knows.
#pragma once

#include "adapters/hooks/event.h"

namespace interlock::hooks {

// What every host's tool for starting a sub-agent is called.
constexpr std::string_view kAgentTool = "Agent";

struct Call {
  std::string tool;
  // Only what bears on what it does. A model rewords the rest, and its repeat must still match the approval.
  Json args;
  std::string cwd;
  bool runs_in_shell = false;  // the host runs this very line, so it can be sent to the sandbox
};

// What rules call a tool that is none of the built-in ones.
// An MCP tool is mcp__SERVER__TOOL under every host. For Copilot this may read the user's list of servers.
std::string policy_name(const Event& event);

// One use of a tool may be several calls: a patch has one for each file. There is always at least one.
Result<std::vector<Call>> calls_of(const Event& event);

// What the tool gave back, without pictures.
std::string output_text(const Json& output);

}  // namespace interlock::hooks
