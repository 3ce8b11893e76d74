// What a policy says about sandboxes.
#pragma once

#include <map>

#include "base/text/text.h"

namespace interlock {

// What one sandbox may use.
struct Limits {
  int seconds = 600;                 // for each command
  int terminal_seconds = 12 * 3600;  // for one on a terminal, where someone may be working
  int cpu_seconds = 0;               // for each process; 0 for no limit
  int cpu_percent = 0;               // of one core; 0 for no limit
  int memory_mb = 8192;
  int processes = 2048;
  int scratch_mb = 4096;
  int cache_mb = 10240;  // of the home that each workspace keeps between sandboxes; 0 for none
  int output_kb = 1024;  // kept of each of a command's two streams

  bool operator==(const Limits&) const = default;
};

// Weakest first.
enum class Isolation {
  user_kernel,     // gVisor's kernel stands between commands and the host's
  virtual_kernel,  // and the processor's virtualisation keeps them apart
  virtual_machine,
};

inline const std::vector<std::string_view>& isolation_names() {
  static const std::vector<std::string_view> names = {"gvisor", "gvisor-kvm", "microvm"};
  return names;
}

struct SandboxSettings {
  std::string runsc = "runsc";
  std::string platform = "systrap";
  Isolation minimum = Isolation::user_kernel;
  std::string image;  // an imported one; else the host's /usr
  Strings folders;    // of the host, seen read-only
  std::map<std::string, std::string> environment;
  int max = 64;
  int pool = 2;
  int idle_seconds = 900;

  bool operator==(const SandboxSettings&) const = default;
};

// For the shadow store, from which changes are undone.
struct UndoSettings {
  int days = 7;
  int size_mb = 8192;
  bool leave_out = true;  // folders that can be rebuilt

  bool operator==(const UndoSettings&) const = default;
};

// For the agents' own storage.
struct StorageSettings {
  bool plaintext = false;
  int size_mb = 1024;
  std::map<std::string, int> agents;  // whose size differs

  int size_mb_of(const std::string& agent) const { return agents.contains(agent) ? agents.at(agent) : size_mb; }
};

}  // namespace interlock
