#include "sandbox/warden/privileged_files.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstddef>
#include <future>
#include <thread>

#include "base/os/files.h"

namespace interlock::sandbox::warden {
namespace {

using Filter = std::vector<sock_filter>;

constexpr uint32_t kSetId = S_ISUID | S_ISGID;
constexpr uint32_t kRefuse = SECCOMP_RET_ERRNO | EPERM;
constexpr uint32_t kFchmodat2 = 452;  // on every architecture

// Gives `action` to a system call if the low half of its argument has one of `bits`.
void add_rule(Filter& filter, uint32_t call, uint32_t argument, uint32_t bits, uint32_t action) {
  const auto offset = static_cast<uint32_t>(offsetof(seccomp_data, args) + argument * sizeof(uint64_t));
  filter.insert(filter.end(),
                {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                 BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3), BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset),
                 BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, bits, 0, 1), BPF_STMT(BPF_RET | BPF_K, action)});
}

// These are the calls that gVisor makes for a command. It is trusted, and its own filters allow it no older ones.
Filter filter_of(bool can_ask) {
  Filter filter;
  const uint32_t on_chmod = can_ask ? SECCOMP_RET_USER_NOTIF : kRefuse;
  add_rule(filter, SYS_fchmod, 1, kSetId, on_chmod);
  add_rule(filter, SYS_fchmodat, 2, kSetId, on_chmod);
  add_rule(filter, kFchmodat2, 2, kSetId, on_chmod);
  add_rule(filter, SYS_mknodat, 2, kSetId, kRefuse);
  add_rule(filter, SYS_openat, 3, kSetId, kRefuse);
  add_rule(filter, SYS_openat, 2, O_EXCL, SECCOMP_RET_ALLOW);
  if (can_ask) add_rule(filter, SYS_openat, 2, O_RDWR, SECCOMP_RET_USER_NOTIF);
  // A process can have one listener. gVisor does without its own if the kernel seems to have none.
  add_rule(filter, SYS_seccomp, 1, SECCOMP_FILTER_FLAG_NEW_LISTENER, SECCOMP_RET_ERRNO | EINVAL);
  filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  return filter;
}

int install(Filter filter, unsigned flags) {
  const sock_fprog program{static_cast<uint16_t>(filter.size()), filter.data()};
  return static_cast<int>(::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program));
}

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

// The call's errno, which is 0 for success; nothing if it may go ahead as it is.
std::optional<int> answer_to(const seccomp_notif& call) {
  const bool is_open = call.data.nr == SYS_openat;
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
  const auto mode = static_cast<mode_t>(call.data.args[call.data.nr == SYS_fchmod ? 1 : 2]);
  if ((status.st_mode & kSetId) == 0) return ::chmod(name.c_str(), mode & ~kSetId) == 0 ? 0 : errno;
  return (mode & ~status.st_mode & (kSetId | S_IRWXG | S_IRWXO)) != 0 ? std::optional(EPERM) : std::nullopt;
}

void answer_calls(const Fd& listener) {
  while (listener) {
    seccomp_notif call{};
    if (::ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) {
      if (errno == EINTR || errno == ENOENT) continue;
      return;  // without a listener those calls fail
    }
    const std::optional<int> error = answer_to(call);
    seccomp_notif_resp answer{.id = call.id,
                              .error = -error.value_or(0),
                              .flags = error ? 0U : static_cast<uint32_t>(SECCOMP_USER_NOTIF_FLAG_CONTINUE)};
    ::ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_SEND, &answer);
  }
}

}  // namespace

Result<void> forbid_privileged_files() {
  // Started first, so that the filter does not hold for it.
  std::promise<Fd> promised;
  std::thread([listener = promised.get_future()]() mutable { answer_calls(listener.get()); }).detach();
  const int listener = install(filter_of(true), SECCOMP_FILTER_FLAG_NEW_LISTENER);
  // WSL and some containers have taken the one listener. Such a change of mode then fails, for a folder too.
  const bool is_installed = listener >= 0 || (errno == EBUSY && install(filter_of(false), 0) == 0);
  const Result<void> done = is_installed ? Result<void>() : system_failure("filter", "gVisor's system calls");
  promised.set_value(Fd(listener));
  return done;
}

}  // namespace interlock::sandbox::warden
