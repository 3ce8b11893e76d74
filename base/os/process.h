// Starting other programs. Nothing goes through a shell.
#pragma once

#include <sys/types.h>

#include "base/os/files.h"

namespace interlock {

struct Launch {
  Strings argv;  // the first is a path
  Strings environment;
  // Become its descriptors 0, 1, 2 and so on; -1 is /dev/null. It inherits no others.
  std::vector<int> descriptors;
  std::string folder;  // where it starts; ours if empty
};

// A process that we started, in a session of its own. Dropping it kills and reaps it.
class Child {
 public:
  static Result<Child> start(const Launch& launch);
  Child(Child&& other) noexcept : pid_(std::exchange(other.pid_, 0)), status_(other.status_) {}
  ~Child();

  pid_t pid() const { return pid_; }
  void signal(int number) const;
  // Its exit code, or 128 plus the signal that ended it.
  int wait();
  bool has_ended();
  // Leaves it to itself, so that dropping this neither kills it nor waits.
  void release() { pid_ = 0; }

 private:
  explicit Child(pid_t pid) : pid_(pid) {}
  bool reap(int flags);

  pid_t pid_;
  int status_ = 0;
};

Strings own_environment();
// Empty if it is not set.
std::string environment_variable(const char* name);
// The folder of this program, and another program in it.
const std::string& programs_folder();
std::string sibling_program(std::string_view name);
// `name` itself if it has a slash, else the first match in folders that colons part; empty if there is none.
std::string find_among(std::string_view folders, std::string_view name);
// The same, on PATH.
std::string find_program(std::string_view name);
// The same, but the system's folders come first. Use it for what Interlock itself runs on the host: PATH often begins
// with a folder of a workspace, such as .venv/bin, where a sandbox could put a program of that name.
std::string find_system_program(std::string_view name);

}  // namespace interlock
