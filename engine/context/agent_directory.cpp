#include "engine/context/agent_directory.h"

#include "rules/load/agent_policy.h"

namespace interlock::engine {

void AgentDirectory::put(const Agent& agent) {
  if (const auto before = agents_.extract(agent.name)) names_.erase(before.mapped().agent.token_hash);
  if (agent.state != Agent::State::active) return;
  agents_.emplace(agent.name, Known{agent, std::make_shared<const Strings>(agent.folders)});
  names_[agent.token_hash] = agent.name;
}

void AgentDirectory::fill(const std::vector<Agent>& agents) {
  for (const Agent& agent : agents) {
    put(agent);
    if (agent.state == Agent::State::deleting) being_deleted_.insert(agent.name);
  }
}

// Hashes are compared, so the time that it takes tells nothing of a token.
Result<AgentId> AgentDirectory::bearer_of(std::string_view token) const {
  const auto name = names_.find(hash_of_token(token));
  if (name == names_.end()) {
    return invalid(
        "the token is not known: it was mistyped or rotated, or its agent was deleted; `interlock agents "
        "rotate-token` gives a new one");
  }
  return agents_.at(name->second).agent.id();
}

Result<Context> AgentDirectory::context_for(const Context& host, const AgentId& caller) {
  if (!caller.is_named()) return host;
  const auto found = agents_.find(caller.agent);
  if (found == agents_.end() || found->second.agent.user != caller.user)
    return invalid("the agent {} was deleted", caller.agent);
  Known& known = found->second;
  if (known.host != host.policy) {
    known.host = host.policy;
    known.policy = rules::tighten(host.policy, known.agent.policy);
  }
  if (!known.policy) {
    return unavailable("the agent's policy does not fit the host's; give it another with `interlock agents set`: {}",
                       known.policy.error().message);
  }
  Context context = host;
  context.policy = *known.policy;
  context.granted = known.folders;
  context.agent_record = known.agent.record;
  return context;
}

}  // namespace interlock::engine
