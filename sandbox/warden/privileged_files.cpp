#include "sandbox/warden/privileged_files.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "base/os/files.h"

namespace interlock::sandbox::warden {
namespace {

// The file that a call is about, opened only to look at.
Fd subject_of(const seccomp_notif& call) {
  const std::string process = fmt::format("/proc/{}", call.pid);
  const auto descriptor = static_cast<int>(call.data.args[0]);
  std::string path = descriptor == AT_FDCWD ? process + "/cwd" : fmt::format("{}/fd/{}", process, descriptor);
  if (call.data.nr != SYS_fchmod) {
    std::array<char, PATH_MAX + 1> name{};
    const Fd memory(::open((process + "/mem").c_str(), O_RDONLY | O_CLOEXEC));
    if (!memory || ::pread(memory.get(), name.data(), PATH_MAX, static_cast<off_t>(call.data.args[1])) <= 0) return {};
    if (name[0] == '/') path = process + "/root";
    if (name[0] != '\0') (path += '/') += name.data();
  }
  return Fd(::open(path.c_str(), O_PATH | O_CLOEXEC));
}

}  // namespace

std::optional<int> keep_unprivileged(const seccomp_notif& call) {
  const bool is_open = call.data.nr == SYS_openat && (call.data.args[2] & (O_RDWR | O_EXCL)) == O_RDWR;
  const bool is_chmod = call.data.nr == SYS_fchmod || call.data.nr == SYS_fchmodat || call.data.nr == kFchmodat2;
  const auto mode = static_cast<mode_t>(call.data.args[call.data.nr == SYS_fchmod ? 1 : 2]);
  if (!is_open && !(is_chmod && (mode & kSetId) != 0)) return {};
  const Fd file = subject_of(call);
  struct stat status{};
  if (!file) return is_open && errno == ENOENT ? std::nullopt : std::optional(errno);
  if (::fstat(file.get(), &status) != 0) return errno;
  if (!S_ISREG(status.st_mode)) return {};
  const std::string name = fmt::format("/proc/self/fd/{}", file.get());
  if (is_open) {
    if ((status.st_mode & S_ISUID) != 0 || ::getxattr(name.c_str(), "security.capability", nullptr, 0) > 0)
      return EPERM;
    // A shared tree is often setgid throughout, and gVisor opens a file so to write what it has read before. A write
    // takes the bit away, and one through a memory map would not. Only the file's owner can do that beforehand.
    const bool is_setgid = (status.st_mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP);
    const bool is_kept = is_setgid && ::chmod(name.c_str(), status.st_mode & ~(S_IFMT | S_ISGID)) != 0;
    return is_kept && status.st_uid == ::geteuid() && errno != EROFS ? std::optional(errno) : std::nullopt;
  }
  if ((status.st_mode & kSetId) == 0) return ::chmod(name.c_str(), mode & ~kSetId) == 0 ? 0 : errno;
  return (mode & ~status.st_mode & (kSetId | S_IRWXG | S_IRWXO)) != 0 ? std::optional(EPERM) : std::nullopt;
}

}  // namespace interlock::sandbox::warden
