// A command that is a whole agent. It lives for hours, and has each of its tool calls judged through a hook.
#pragma once

#include <functional>

#include "base/os/files.h"
#include "model/profile/agent_profile.h"
#include "sandbox/channel/protocol.h"

namespace interlock::sandbox {

struct ConfinedAgent {
  AgentProfile profile;
  std::function<void(Fd)> serve_hook;           // takes the daemon's end of each connection that its hook makes
  std::function<void(std::string_view)> typed;  // takes what comes from its user's terminal
  Labels labels;                                // the session's, as they rise, which its transcripts get
  bool has_called_tool = false;
};

// One of its tool calls, which has been allowed. It lasts until the next.
struct Step {
  int64_t decision = 0;
  bool may_write = true;
  bool reads_history = false;  // it names a file in the agent's own folder
  // These are as in a Command.
  Strings announced;
  bool sets_up_git = false;
  Labels labels;
};

}  // namespace interlock::sandbox
