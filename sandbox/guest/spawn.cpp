#include "sandbox/guest/spawn.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "sandbox/channel/protocol.h"
#include "sandbox/guest/execute.h"
#include "sandbox/guest/flow.h"
#include "sandbox/guest/root.h"

namespace interlock::sandbox::guest {
namespace {

constexpr uint32_t kCommandCapabilities =
    1U << CAP_CHOWN | 1U << CAP_DAC_OVERRIDE | 1U << CAP_FOWNER | 1U << CAP_FSETID | 1U << CAP_NET_BIND_SERVICE;

// A command's id is kept in a resource limit that has no effect. Unlike a process group, that follows every
// descendant, through setsid and double forks.
constexpr rlim_t kIdBase = rlim_t{1} << 50;

// Of each command's user namespace, in which init's root is the caller. Both are empty if commands stay root.
struct IdMaps {
  std::string user, group;
};
IdMaps id_maps;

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

bool write_setting(const char* path, std::string_view text) {
  const Descriptor file(::open(path, O_WRONLY | O_CLOEXEC));
  return file && ::write(file.get(), text.data(), text.size()) == std::ssize(text);
}

// The caller's files belong to init's root, so a plain change of user would lose them. A namespace renames it instead.
bool take_on_user() {
  if (id_maps.user.empty()) return true;
  // Every other group of the host's is seen as this one. Whether the caller is in a file's group, the host decides.
  constexpr gid_t kOtherGroups = 65534;
  if (::syscall(SYS_setgroups, 1, &kOtherGroups) != 0 || ::unshare(CLONE_NEWUSER) != 0) return false;
  write_setting("/proc/self/setgroups", "deny");  // an older gVisor neither has this nor needs it
  return write_setting("/proc/self/uid_map", id_maps.user) && write_setting("/proc/self/gid_map", id_maps.group);
}

// With no_new_privs, running a program regains nothing that is dropped here.
bool drop_privileges() {
  const uint32_t capabilities = id_maps.user.empty() ? kCommandCapabilities : 0;
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> kept{{{capabilities, capabilities, 0}, {}}};
  return ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && ::syscall(SYS_capset, &header, kept.data()) == 0;
}

// Runs in memory borrowed from init, so it allocates nothing. Once its root is changed it can make no user namespace.
void confine(const Program& program) {
  if (::dup2(program.input, 0) < 0 || ::dup2(program.output, 1) < 0 || ::dup2(program.errors, 2) < 0) ::_exit(125);
  if (::setsid() < 0 || (program.terminal && ::ioctl(0, TIOCSCTTY, 0) != 0) || !set_limits(program) ||
      ::setresuid(0, 0, 0) != 0 || !take_on_user() || ::chroot(kRoot.c_str()) != 0 || !drop_privileges()) {
    give_up("the command cannot be confined", std::strerror(errno), 125);
  }
  if (::chdir(program.cwd.c_str()) != 0) give_up(program.cwd.c_str(), std::strerror(errno), 125);
}

[[noreturn]] void become(const Program& program, char** argv, char** environment) {
  confine(program);
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  execute(argv, environment);
}

[[noreturn]] void look_at(const Program& program) {
  confine(program);
  ::_exit(name_missing_interpreter(program.argv[0].c_str()) ? 0 : 1);
}

}  // namespace

void run_commands_as(const std::string& uid, const std::string& gid) { id_maps = {uid + " 0 1", gid + " 0 1"}; }

pid_t spawn(const Program& program) {
  std::vector<char*> argv = pointers_to(program.argv);
  argv.insert(argv.begin(), nullptr);  // room for a shell
  std::vector<char*> environment = pointers_to(program.environment);
  // Under gVisor, copying an address space costs milliseconds.
  const pid_t pid = ::vfork();  // NOLINT(bugprone-unsafe-functions)
  if (pid == 0) become(program, &argv[1], environment.data());
  return pid;
}

// The path is a command's word, so it is opened with a command's rights and root.
std::string explain_interpreter(const std::string& cwd, const std::string& path) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return "";
  const Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  const Program program{.argv = {path}, .cwd = cwd, .input = ends[1], .output = ends[1], .errors = ends[1]};
  const pid_t pid = ::vfork();  // NOLINT(bugprone-unsafe-functions)
  if (pid == 0) look_at(program);
  int status = 1;
  if (pid > 0) ::waitpid(pid, &status, 0);
  bool ended = false;
  return status == 0 ? read_some(ours.get(), ended) : "";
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
