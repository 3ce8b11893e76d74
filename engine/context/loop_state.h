// What the loop's thread knows without asking the journal, and so even while the log cannot be written.
#pragma once

#include "engine/context/agent_directory.h"

namespace interlock::engine {

struct LoopState {
  Context context;  // the host's
  AgentDirectory agents;
  Roster roster;
  std::string origin;
  int64_t pending = 0;  // how many requests wait for a person, as of a second ago
  bool is_stopping = false;

  // With a named agent's own policy and folders. It fails for one that is deleted.
  Result<Context> context_for(const AgentId& agent) { return agents.context_for(context, agent); }
  // For what has happened already, and so cannot be refused.
  std::shared_ptr<const rules::Policy> policy_for(const AgentId& agent) {
    return context_for(agent).value_or(context).policy;
  }
};

inline Failure shutting_down() { return unavailable("the daemon is shutting down"); }

}  // namespace interlock::engine
