// How each host is told to run the hook.
#pragma once

#include "adapters/hooks/options.h"
#include "base/json/json.h"

namespace interlock::hooks {

struct HostConfig {
  std::string title;  // "Claude Code"
  // The host is installed if this folder exists, or one of these programs is on PATH.
  std::string folder;
  Strings programs;
  std::string file;     // the user's own configuration, which is JSON and may not exist yet
  std::string command;  // the shell line in every entry
  // The whole of a new file. For an existing one, append the items of each list under "hooks" to its list of that name,
  // and add any other member that it lacks.
  Json entries;
  std::string next_step;  // what the user must still do, if anything
};

// `program` is how the host is to find `interlock`. The host's time-out follows from the options' wait.
HostConfig host_config(const Options& options, const std::string& program);

}  // namespace interlock::hooks
