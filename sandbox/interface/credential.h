// Secrets that the proxy holds for an agent, whose sandbox sees only placeholders.
#pragma once

#include "base/text/text.h"
#include "base/url/host.h"
#include "model/profile/agent_profile.h"
#include "net/tls/certificates.h"

namespace interlock::sandbox {

struct Credential {
  std::string name;  // of the variable that holds its placeholder
  std::string value;
  Endpoint to;
  Strings headers;  // that it may go in, in lower case; the usual ones if there are none
  bool read_only = false;
  std::string authorities;  // that sign for the real server, in PEM; the system's if there are none
  int64_t record = 0;       // that set it; 0 for a login of the user's own

  std::string placeholder() const { return placeholder_for(name); }

  bool operator==(const Credential&) const = default;
};

using Credentials = std::vector<Credential>;

// All of one agent's.
struct AgentSecrets {
  Credentials credentials;
  net::Identity authority;  // empty if there are no credentials

  Credentials bound_to(const Endpoint& to) const {
    Credentials bound = credentials;
    std::erase_if(bound, [&](const Credential& one) { return one.to != to; });
    return bound;
  }
};

}  // namespace interlock::sandbox
