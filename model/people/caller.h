// Which agent is calling, in which of its sessions.
#pragma once

#include <unistd.h>

#include "model/people/principal.h"
#include "model/records/subject.h"

namespace interlock {

// The agent of a request that has no token. Each local user has their own.
constexpr std::string_view kDefaultAgent = "default";

struct AgentId {
  std::string agent;
  uid_t user = 0;  // for `default`, whose it is; for a named agent, a number of its own

  bool is_named() const { return agent != kDefaultAgent; }
  // Who owns its storage, and runs the sandboxes on that. Only root can give an agent's number a meaning on the host.
  uid_t host_user() const { return is_named() && ::geteuid() != 0 ? ::geteuid() : user; }
  // As the tables know it.
  std::string agent_key() const { return fmt::format("{} {}", user, agent); }
  auto operator<=>(const AgentId&) const = default;
};

struct Caller : AgentId {
  std::string session;
  Principal principal;       // who sent the request
  std::string on_behalf_of;  // the person that the agent says it acts for, which nothing proves

  static Caller of(const record::Subject& subject) {
    return {{subject.agent, subject.user},
            subject.session,
            subject.peer ? Principal::local_user(*subject.peer) : Principal()};
  }
  // How a record names it. The user of `default` is its principal, and so is not said twice.
  record::Subject subject() const { return {agent, user, session, is_named() ? principal.user() : std::nullopt}; }
  // Whose rights count on the host outside its storage, so that a token gains its holder none.
  uid_t connected_user() const { return principal.user().value_or(host_user()); }
};

}  // namespace interlock
