// Starting a command's first process, and finding all that descend from it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace interlock::sandbox::guest {

struct Program {
  uint32_t id = 0;
  std::vector<std::string> argv;
  std::vector<std::string> environment;
  std::string cwd;
  int processes = 0;
  int cpu_seconds = 0;  // 0 for no limit
  bool terminal = false;
  int input = -1;
  int output = -1;
  int errors = -1;
};

// Until this is called, they are root as far as files go.
void run_commands_as(const std::string& uid, const std::string& gid);

// The process cannot change its user, mount, make namespaces, or signal or trace init. If the program cannot be run, it
// says why and exits with 126 or 127, as a shell would.
pid_t spawn(const Program& program);

// A line that names the interpreter which the program at `path` lacks, or nothing.
std::string explain_interpreter(const std::string& cwd, const std::string& path);

// Every process but init, with the id of the command that started it, or 0 if it has hidden that.
std::map<pid_t, uint32_t> list_processes();

}  // namespace interlock::sandbox::guest
