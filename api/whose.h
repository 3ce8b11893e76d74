#pragma once

#include <optional>
#include <string>

#include "base/json/fields.h"
#include "engine/agents/agents.h"

namespace interlock::api {

// The agent that an operator's request is about: `agent`, or else `default` of `user`.
struct Whose {
  std::string agent;
  std::optional<int64_t> user;

  static Whose read(Fields& fields) {
    return {fields.name("agent", Fields::Need::optional), fields.integer("user", 0, UINT32_MAX - 1)};
  }

  Result<engine::Caller> find(audit::Log& log) const {
    return engine::find_agent(log, agent.empty() ? std::string(engine::kDefaultAgent) : agent, user);
  }
};

}  // namespace interlock::api
