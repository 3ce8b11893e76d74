#pragma once

#include <sys/types.h>

#include "base/json/codec.h"
#include "base/text/text.h"

namespace interlock::record {

using codec::name_of;

// Whose record it is. Without an agent it is nobody's.
struct Subject {
  std::string agent;
  uid_t user = 0;
  std::string session;
  std::optional<uid_t> peer;  // who connected with a named agent's token

  void fields(auto& f) { f.always_if(!agent.empty(), "agent", agent, "user", user, "session", session, "peer", peer); }
  // For a record about the agent as a whole.
  void agent_fields(auto& f) { f.always("agent", agent, "user", user); }
  bool operator==(const Subject&) const = default;
};

}  // namespace interlock::record
