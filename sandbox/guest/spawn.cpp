#include "sandbox/guest/spawn.h"

#include <dirent.h>
#include <linux/capability.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>

#include "sandbox/channel/protocol.h"
#include "sandbox/guest/root.h"

namespace interlock::sandbox::guest {
namespace {

constexpr uint32_t kCommandCapabilities =
    1U << CAP_CHOWN | 1U << CAP_DAC_OVERRIDE | 1U << CAP_FOWNER | 1U << CAP_FSETID | 1U << CAP_NET_BIND_SERVICE;

// A command's id is kept in a resource limit that has no effect. Unlike a process group, that follows every
// descendant, through setsid and double forks.
constexpr rlim_t kIdBase = rlim_t{1} << 50;

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

bool limit(int resource, rlim_t soft, rlim_t hard) {
  const rlimit value{soft, hard};
  return ::setrlimit(resource, &value) == 0;
}

bool set_limits(const Program& program) {
  return limit(RLIMIT_RSS, kIdBase + program.id, kIdBase + program.id) && limit(RLIMIT_CORE, 0, 0) &&
         limit(RLIMIT_NPROC, program.processes, program.processes) &&
         (program.cpu_seconds == 0 || limit(RLIMIT_CPU, program.cpu_seconds, program.cpu_seconds + 1));
}

// With no_new_privs, running a program as root regains nothing that is dropped here.
bool drop_privileges() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> kept{{{kCommandCapabilities, kCommandCapabilities, 0}, {}}};
  return ::setresuid(0, 0, 0) == 0 && ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         ::syscall(SYS_capset, &header, kept.data()) == 0;
}

[[noreturn]] void give_up(const char* subject, int code) {
  ::dprintf(STDERR_FILENO, "interlock: %s: %s\n", subject, code == 127 ? "command not found" : std::strerror(errno));
  ::_exit(code);
}

// Runs in memory borrowed from init, so it allocates nothing.
[[noreturn]] void become(const Program& program, char** argv, char** environment) {
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  if (::dup2(program.input, 0) < 0 || ::dup2(program.output, 1) < 0 || ::dup2(program.errors, 2) < 0) ::_exit(125);
  if (::setsid() < 0 || (program.terminal && ::ioctl(0, TIOCSCTTY, 0) != 0) || ::chroot(kRoot.c_str()) != 0 ||
      !set_limits(program) || !drop_privileges()) {
    give_up("the command cannot be confined", 125);
  }
  if (::chdir(program.cwd.c_str()) != 0) give_up(program.cwd.c_str(), 125);
  environ = environment;  // execvp searches this PATH
  if (program.argv[0] == kShell) {
    argv[0] = const_cast<char*>("bash");
    ::execv("/bin/bash", argv);
    argv[0] = const_cast<char*>("/bin/sh");
  }
  ::execvp(argv[0], argv);
  give_up(argv[0], errno == ENOENT ? 127 : 126);
}

}  // namespace

pid_t spawn(const Program& program) {
  std::vector<char*> argv = pointers_to(program.argv);
  std::vector<char*> environment = pointers_to(program.environment);
  char** const own = environ;
  // Under gVisor, copying an address space costs milliseconds.
  const pid_t pid = ::vfork();  // NOLINT(bugprone-unsafe-functions)
  if (pid == 0) become(program, argv.data(), environment.data());
  environ = own;
  return pid;
}

std::map<pid_t, uint32_t> list_processes() {
  std::map<pid_t, uint32_t> processes;
  DIR* folder = ::opendir("/proc");
  for (const dirent* entry = nullptr; folder != nullptr && (entry = ::readdir(folder)) != nullptr;) {
    const pid_t pid = number_in(entry->d_name);
    rlimit value{};
    if (pid <= 1 || ::prlimit(pid, RLIMIT_RSS, nullptr, &value) != 0) continue;
    processes[pid] = value.rlim_max > kIdBase ? static_cast<uint32_t>(value.rlim_max - kIdBase) : 0;
  }
  if (folder != nullptr) ::closedir(folder);
  return processes;
}

}  // namespace interlock::sandbox::guest
