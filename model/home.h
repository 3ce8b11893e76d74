// The one folder that holds all of Interlock's state.
#pragma once

#include <unistd.h>

#include <cstdlib>

#include "base/os/files.h"
#include "base/os/user.h"

namespace interlock {

struct Home {
  std::string path;

  // `given` is the value of --home, if any.
  static Home find(const std::string& given) {
    const char* variable = std::getenv("INTERLOCK_HOME");
    if (!given.empty()) return {resolve_path(given)};
    if (variable != nullptr && *variable != '\0') return {resolve_path(variable)};
    return {resolve_path(User::of(::geteuid()).home + "/.interlock")};
  }

  std::string agent_socket() const { return path + "/agent.sock"; }
  std::string operator_socket() const { return path + "/operator.sock"; }
  std::string fleet_folder() const { return path + "/fleet"; }
  std::string policy_file() const { return path + "/policy.toml"; }
};

}  // namespace interlock
