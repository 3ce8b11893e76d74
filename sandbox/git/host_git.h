#pragma once

#include "sandbox/git/logins.h"
#include "sandbox/interface/environment.h"

namespace interlock::sandbox::git {

// What one sandbox gets of its user's git. It is read once, before the first command, and does not change.
struct HostGit {
  Settings settings;
  bool lends_logins = false;
  net::Identity authority;  // this sandbox's own
  Environment environment;
  Credentials github;
  std::map<std::string, std::string> authorities;

  // An empty `workspace` is an agent's own storage. It waits, so it is not for the loop's thread.
  static HostGit load(uid_t user, const std::string& workspace, bool acts_for_user);

  GitOperation operation(GitOperation::Kind kind, std::string repository, bool uses_login) const;
  // In PEM; empty for the system's.
  std::string authorities_for(const Endpoint& server) const;
};

}  // namespace interlock::sandbox::git
