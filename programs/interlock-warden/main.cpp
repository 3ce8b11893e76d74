// interlock-warden: keeps one gVisor sandbox on the host's side. usage: interlock-warden SPEC_JSON
//
// It is two processes. The inner one is PID 1 of new process and mount namespaces, has the caller's rights and no more,
// and runs runsc. When the daemon's socket on descriptor 0 closes, for whatever reason, the outer one kills it,
// whatever it is waiting for, and the kernel takes every process and mount with it. The outer one then removes the
// cgroup. So a crash of the daemon leaves nothing.
//
// The socket carries JSON lines. In: {"attach":[..]}, {"cover":[..]} and {"mappable":true}, each answered by any number
// of {"found":HEX} and then {"done":true}; and {"frozen":BOOL}.
// Out, unasked: {"unenforced":[..]}, {"error":TEXT}, {"out_of_memory":true}.
// A descriptor that comes with "attach" is a mount of the agent's own storage.

#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "base/crypto/crypto.h"
#include "sandbox/warden/bundle.h"
#include "sandbox/warden/cgroup.h"
#include "sandbox/warden/findings.h"
#include "sandbox/warden/mounts.h"
#include "sandbox/warden/privileged_files.h"

namespace interlock::sandbox::warden {
namespace {

constexpr int kControl = 0;
constexpr int kChannel = 3;

// If the daemon is gone there is nobody to tell, and the next read ends us.
void tell(std::string_view what, Json value) {
  std::ignore = write_all(kControl, Json().set(what, std::move(value)).dump() + "\n");
}

Result<void> obey(const Json& order, const Json& spec, Strings& attached, Fd& storage) {
  // Everything else in this process namespace is the sandbox.
  if (const Json* frozen = order.find("frozen")) {
    ::kill(-1, frozen->boolean() ? SIGSTOP : SIGCONT);
    return {};
  }
  Strings found;
  if (const Json* folders = order.find("attach")) {
    attached = folders->strings();
    TRY(attach(attached, spec["home"].string(), std::exchange(storage, {})));
    found = git_identity(from_hex(spec["user_home"].string()).value_or(""));
  }
  if (order["mappable"].boolean()) {
    TRY_SET(found, mappable_files());
  }
  for (const Json& entry : order["cover"].items()) {
    TRY(cover(attached, from_hex(entry["path"].string()).value_or(""), entry["hidden"].boolean()));
  }
  std::string lines;
  for (const std::string& text : found) lines += Json().set("found", to_hex(text)).dump() + "\n";
  std::ignore = write_all(kControl, lines + Json().set("done", true).dump() + "\n");
  return {};
}

// As read, and keeps a descriptor that comes along.
ssize_t receive(iovec buffer, Fd& descriptor) {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> extra{};
  msghdr message{.msg_iov = &buffer, .msg_iovlen = 1, .msg_control = extra.data(), .msg_controllen = extra.size()};
  const ssize_t size = ::recvmsg(kControl, &message, MSG_CMSG_CLOEXEC);
  if (const cmsghdr* header = size > 0 ? CMSG_FIRSTHDR(&message) : nullptr) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(header), sizeof(number));
    descriptor = Fd(number);
  }
  return size;
}

Result<void> serve(const Json& spec) {
  std::string input;
  std::array<char, 16384> buffer;
  Strings attached;
  Fd storage;
  for (ssize_t size = 0; (size = receive({buffer.data(), buffer.size()}, storage)) > 0;) {
    input.append(buffer.data(), size);
    for (size_t end = 0; (end = input.find('\n')) != input.npos; input.erase(0, end + 1)) {
      TRY_SET(const Json order, Json::parse(std::string_view(input).substr(0, end)));
      TRY(obey(order, spec, attached, storage));
    }
  }
  return {};
}

Result<Fd> open_source(const std::string& path) {
  Fd source(path.empty() ? -1 : ::open(path.c_str(), O_PATH | O_CLOEXEC));
  if (!source && !path.empty()) return system_failure("open", path);
  return source;
}

Result<void> keep_sandbox(const Json& spec, bool as_host_root) {
  Sources sources;
  TRY_SET(sources.init, open_source(spec["init"].string()));
  TRY_SET(sources.image, open_source(spec["image"].string()));
  // In a user namespace, 0 is the caller. A change of user undoes the two settings after it.
  if (::setresgid(0, 0, 0) != 0 || ::setresuid(0, 0, 0) != 0 || ::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 ||
      ::prctl(PR_SET_DUMPABLE, 1) != 0 || ::chdir("/") != 0) {
    return system_failure("take on", "the caller's rights");
  }
  TRY(build_bundle_root(sources, spec["home"].string()));
  sources = {};
  TRY(forbid_privileged_files());
  TRY(boot_bundle(spec, kChannel, as_host_root));
  ::close(kChannel);
  std::signal(SIGCHLD, SIG_IGN);  // runsc's processes are now ours to reap
  return serve(spec);
}

Result<void> map_user(pid_t inner, uid_t uid, gid_t gid) {
  TRY(write_file(fmt::format("/proc/{}/setgroups", inner), "deny"));
  TRY(write_file(fmt::format("/proc/{}/uid_map", inner), fmt::format("0 {} 1", uid)));
  return write_file(fmt::format("/proc/{}/gid_map", inner), fmt::format("0 {} 1", gid));
}

Result<void> supervise(const Json& spec, Cgroup& cgroup) {
  const auto user = static_cast<uid_t>(spec["user"].integer());
  const bool as_host_root = user == 0;
  const bool for_another = user != ::geteuid();
  std::vector<gid_t> groups;
  for (const Json& group : spec["groups"].items()) groups.push_back(static_cast<gid_t>(group.integer()));
  if (for_another && ::setgroups(groups.size(), groups.data()) != 0) return system_failure("act as", "the caller");

  std::array<int, 2> go{};
  if (::pipe2(go.data(), O_CLOEXEC) != 0) return system_failure("make", "a pipe");
  int inner_descriptor = -1;
  const int namespaces = CLONE_NEWNS | CLONE_NEWPID | (as_host_root ? 0 : CLONE_NEWUSER);
  const auto inner = static_cast<pid_t>(
      ::syscall(SYS_clone, namespaces | CLONE_PIDFD | SIGCHLD, nullptr, &inner_descriptor, nullptr, nullptr));
  if (inner < 0) {
    return unavailable("{}; allow this user to make user namespaces, or a container to make mount namespaces",
                       system_failure("make", "namespaces").value().message);
  }
  if (inner == 0) {
    ::close(go[1]);
    char byte = 0;
    const Result<void> kept = ::read(go[0], &byte, 1) == 1 ? keep_sandbox(spec, as_host_root) : Result<void>();
    if (!kept) tell("error", kept.error().message);
    ::_exit(0);
  }
  ::close(kChannel);
  cgroup.add(inner);
  tell("unenforced", cgroup.unenforced());
  Result<void> started =
      as_host_root ? Result<void>()
                   : map_user(inner, user, for_another ? static_cast<gid_t>(spec["group"].integer()) : ::getegid());
  if (started) started = write_all(go[1], "g");
  ::close(go[1]);
  std::array<pollfd, 2> ends{{{inner_descriptor, POLLIN, 0}, {kControl, POLLRDHUP, 0}}};
  while (::poll(ends.data(), ends.size(), -1) < 0 && errno == EINTR) continue;
  ::kill(inner, SIGKILL);
  ::waitpid(inner, nullptr, 0);
  return started;
}

}  // namespace
}  // namespace interlock::sandbox::warden

int main(int argc, char** argv) {
  using namespace interlock;
  const Result<Json> spec = Json::parse(argc == 2 ? argv[1] : "");
  if (!spec) {
    fmt::print(stderr, "interlock-warden is started by the daemon, never by hand\n");
    return 2;
  }
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGTERM, SIG_IGN);  // it ends with the daemon, and must be left to clean up
  ::umask(022);
  const auto number = [&](std::string_view key) { return static_cast<int>((*spec)[key].integer()); };
  const Limits limits{
      .cpu_percent = number("cpu_percent"), .memory_mb = number("memory_mb"), .processes = number("processes")};
  sandbox::Cgroup cgroup(sandbox::own_cgroup_parents(), (*spec)["cgroup"].string(), limits);
  const Result<void> done = sandbox::warden::supervise(*spec, cgroup);
  if (!done) sandbox::warden::tell("error", done.error().message);
  if (cgroup.ran_out_of_memory()) sandbox::warden::tell("out_of_memory", true);
  cgroup.remove();
  return done ? 0 : 3;
}
