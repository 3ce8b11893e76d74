#include "sandbox/warden/warden.h"

#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "sandbox/channel/inbox.h"
#include "sandbox/warden/bundle.h"
#include "sandbox/warden/cgroup.h"
#include "sandbox/warden/lookups.h"
#include "sandbox/warden/mounts.h"
#include "sandbox/warden/privileged_files.h"

namespace interlock::sandbox::warden {
namespace {

constexpr int kControl = 0;
constexpr int kChannel = 3;

// If the daemon is gone there is nobody to tell, and the next read ends us.
void tell(Control type, const Strings& fields = {}) {
  std::ignore = write_all(kControl, ControlFrame::of(type, 0, fields).bytes());
}

Result<void> obey(const ControlFrame& order, const Spec& spec, Strings& attached, Inbox<Control>& inbox) {
  const Strings fields = order.fields(1);
  Strings found;
  if (order.type == Control::attach) {
    attached.assign(fields.begin() + 1, fields.end());
    TRY(attach(attached, spec.home, Fd(inbox.take_descriptor())));
    found = git_identity(fields[0]);
  } else if (order.type == Control::cover) {
    for (size_t at = 0; at + 1 < fields.size(); at += 2) TRY(cover(attached, fields[at], fields[at + 1] == "1"));
  } else if (order.type == Control::mappable) {
    TRY_SET(found, mappable_files());
  } else {
    // Everything else in this process namespace is the sandbox.
    ::kill(-1, order.type == Control::freeze ? SIGSTOP : SIGCONT);
    return {};
  }
  std::string answer;
  for (const std::string& text : found) answer += ControlFrame::of(Control::found, 0, {text}).bytes();
  std::ignore = write_all(kControl, answer + ControlFrame::of(Control::done, 0).bytes());
  return {};
}

Result<void> serve(const Spec& spec) {
  Inbox<Control> inbox;
  Strings attached;
  while (inbox.receive(kControl, 0) > 0) {
    while (const std::optional<ControlFrame> order = inbox.next()) TRY(obey(*order, spec, attached, inbox));
  }
  return {};
}

Result<Fd> open_source(const std::string& path) {
  Fd source(path.empty() ? -1 : ::open(path.c_str(), O_PATH | O_CLOEXEC));
  if (!source && !path.empty()) return system_failure("open", path);
  return source;
}

Result<void> keep_sandbox(const Spec& spec) {
  Sources sources;
  TRY_SET(sources.init, open_source(spec.init));
  TRY_SET(sources.image, open_source(spec.image));
  // In a user namespace, 0 is the caller. A change of user undoes the two settings after it.
  if (::setresgid(0, 0, 0) != 0 || ::setresuid(0, 0, 0) != 0 || ::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 ||
      ::prctl(PR_SET_DUMPABLE, 1) != 0 || ::chdir("/") != 0) {
    return system_failure("take on", "the caller's rights");
  }
  TRY(build_bundle_root(sources, spec.home));
  sources = {};
  TRY(forbid_privileged_files());
  TRY(boot_bundle(spec, kChannel));
  ::close(kChannel);
  std::signal(SIGCHLD, SIG_IGN);  // runsc's processes are now ours to reap
  return serve(spec);
}

Result<void> map_user(pid_t inner, uid_t uid, gid_t gid) {
  TRY(write_file(fmt::format("/proc/{}/setgroups", inner), "deny"));
  TRY(write_file(fmt::format("/proc/{}/uid_map", inner), fmt::format("0 {} 1", uid)));
  return write_file(fmt::format("/proc/{}/gid_map", inner), fmt::format("0 {} 1", gid));
}

Result<void> supervise(const Spec& spec, Cgroup& cgroup) {
  const bool as_host_root = spec.user == 0;
  const bool for_another = spec.user != ::geteuid();
  if (for_another && ::setgroups(spec.groups.size(), spec.groups.data()) != 0)
    return system_failure("act as", "the caller");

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
    const Result<void> kept = ::read(go[0], &byte, 1) == 1 ? keep_sandbox(spec) : Result<void>();
    if (!kept) tell(Control::error, {kept.error().message});
    ::_exit(0);
  }
  ::close(kChannel);
  cgroup.add(inner);
  tell(Control::unenforced, cgroup.unenforced());
  Result<void> started =
      as_host_root ? Result<void>() : map_user(inner, spec.user, for_another ? spec.group : ::getegid());
  if (started) started = write_all(go[1], "g");
  ::close(go[1]);
  std::array<pollfd, 2> ends{{{inner_descriptor, POLLIN, 0}, {kControl, POLLRDHUP, 0}}};
  while (::poll(ends.data(), ends.size(), -1) < 0 && errno == EINTR) continue;
  ::kill(inner, SIGKILL);
  ::waitpid(inner, nullptr, 0);
  return started;
}

}  // namespace

bool run(const Spec& spec) {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGTERM, SIG_IGN);  // it ends with the daemon, and must be left to clean up
  ::umask(022);
  Cgroup cgroup(own_cgroup_parents(), spec.cgroup, spec.limits);
  const Result<void> done = supervise(spec, cgroup);
  if (!done) tell(Control::error, {done.error().message});
  if (cgroup.ran_out_of_memory()) tell(Control::out_of_memory);
  cgroup.remove();
  return done.has_value();
}

}  // namespace interlock::sandbox::warden
