#include "base/os/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/text/path.h"

namespace interlock {
namespace {

std::vector<char*> pointers_to(const Strings& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

constexpr const char* kSystemFolders = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

}  // namespace

Result<Child> Child::start(const Launch& launch) {
  const int count = static_cast<int>(launch.descriptors.size());
  // Copies above the targets, so that placing one descriptor cannot overwrite the source of the next.
  std::vector<Fd> sources;
  const Fd null(::open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int fd : launch.descriptors) {
    if (!sources.emplace_back(::fcntl(fd < 0 ? null.get() : fd, F_DUPFD_CLOEXEC, count))) {
      return system_failure("start", launch.argv[0]);
    }
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int target = 0; target < count; ++target) {
    posix_spawn_file_actions_adddup2(&actions, sources[target].get(), target);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, count);
  if (!launch.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, launch.folder.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t pid = 0;
  const int error = ::posix_spawn(&pid, launch.argv[0].c_str(), &actions, &attributes, pointers_to(launch.argv).data(),
                                  pointers_to(launch.environment).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error == 0) return Child(pid);
  errno = error;
  return system_failure("start", launch.argv[0]);
}

Child::~Child() {
  signal(SIGKILL);
  wait();
}

void Child::signal(int number) const {
  if (pid_ > 0) ::kill(pid_, number);
}

bool Child::reap(int flags) {
  if (pid_ == 0) return true;
  int status = 0;
  pid_t ended = 0;
  do ended = ::waitpid(pid_, &status, flags);
  while (ended < 0 && errno == EINTR);
  if (ended == 0) return false;
  status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  pid_ = 0;
  return true;
}

int Child::wait() {
  reap(0);
  return status_;
}

bool Child::has_ended() { return reap(WNOHANG); }

Strings own_environment() {
  Strings variables;
  for (char** entry = environ; *entry != nullptr; ++entry) variables.emplace_back(*entry);
  return variables;
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

const std::string& programs_folder() {
  static const std::string folder(parent_path(resolve_path("/proc/self/exe")));
  return folder;
}

std::string sibling_program(std::string_view name) { return join_path(programs_folder(), name); }

std::string find_among(std::string_view folders, std::string_view name) {
  if (contains(name, '/')) return std::string(name);
  for (const std::string_view folder : split(folders, ':')) {
    std::string path = join_path(folder, name);
    if (folder.starts_with('/') && ::access(path.c_str(), X_OK) == 0) return path;
  }
  return "";
}

std::string find_program(std::string_view name) {
  const char* search = std::getenv("PATH");
  return find_among(search != nullptr ? search : kSystemFolders, name);
}

std::string find_system_program(std::string_view name) {
  const std::string path = find_among(kSystemFolders, name);
  return path.empty() ? find_program(name) : path;
}

}  // namespace interlock
