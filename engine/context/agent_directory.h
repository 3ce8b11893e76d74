#pragma once

#include "engine/context/context.h"

namespace interlock::engine {

// The active agents, in memory, since every request needs one. For the loop's thread.
class AgentDirectory {
 public:
  // `agent` takes the place of any of its name, and is itself left out unless it is active.
  void put(const Agent& agent);
  bool empty() const { return agents_.empty(); }
  // With that of whoever has no token.
  Strings names() const {
    Strings names = {std::string(kDefaultAgent)};
    for (const auto& entry : agents_) names.push_back(entry.first);
    return names;
  }

  // As the daemon starts.
  void fill(const std::vector<Agent>& agents);
  // The names of those that it then found half deleted.
  const std::set<std::string>& being_deleted() const { return being_deleted_; }

  Result<AgentId> bearer_of(std::string_view token) const;
  // The host's, with a named agent's policy and folders. Fails once the agent's deletion has begun.
  Result<Context> context_for(const Context& host, const AgentId& caller);

 private:
  struct Known {
    Agent agent;
    std::shared_ptr<const Strings> folders;
    std::shared_ptr<const rules::Policy> host;  // that `policy` was laid over
    Result<std::shared_ptr<const rules::Policy>> policy;
  };

  std::map<std::string, Known> agents_;
  std::map<std::string, std::string> names_;  // by the hash of the token
  std::set<std::string> being_deleted_;
};

}  // namespace interlock::engine
