// Creating, changing and showing named agents. For the journal's thread alone.
#pragma once

#include "engine/context/context.h"

namespace interlock::engine {

// What is not given stays as it is.
struct AgentChange {
  std::string name;
  std::optional<std::string> owner;
  std::optional<Strings> folders;
  std::optional<std::string> policy;
  std::string policy_file;  // for errors to name
};

// The answers of these two have the `token`, which is never shown again.
Result<Json> create_agent(Store& store, const Approver& by, const Context& host, const AgentChange& change);
// For an administrator, or the agent's owner.
Result<Json> rotate_token(Store& store, const Approver& by, const std::string& name);
// The answer says whether any folder was `withdrawn`.
Result<Json> change_agent(Store& store, const Approver& by, const Context& host, const AgentChange& change);

Result<Json> list_agents(Store& store, const Approver& by, const Context& host);
Result<Json> show_agent(Store& store, const Approver& by, const Context& host, const std::string& name);

}  // namespace interlock::engine
