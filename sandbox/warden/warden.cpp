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

#include "base/os/process.h"
#include "sandbox/channel/file_change.h"
#include "sandbox/channel/inbox.h"
#include "sandbox/warden/bundle.h"
#include "sandbox/warden/cgroup.h"
#include "sandbox/warden/lookups.h"
#include "sandbox/warden/monitor.h"

namespace interlock::sandbox::warden {
namespace {

// If the daemon is gone there is nobody to tell, and the next read ends us.
void tell(Control type, const Strings& fields = {}) {
  std::ignore = write_all(kControl, ControlFrame::of(type, 0, fields).bytes());
}

Cover cover_of(const ControlFrame& order) {
  const Strings fields = order.fields(2);
  Cover wanted{fields[0], static_cast<Cover::Kind>(number_in(fields[1])), {}, order.id};
  const auto number = [&](size_t at) { return static_cast<int64_t>(parse_count(fields[at]).value_or(0)); };
  for (size_t at = 2; at + 4 < fields.size(); at += 5)
    wanted.placeholders.push_back(
        {fields[at], static_cast<uint32_t>(number(at + 1)), number(at + 2), number(at + 3), fields[at + 4]});
  return wanted;
}

// Does what the daemon says, until its socket closes.
class Server {
 public:
  Server(const Spec& spec, Monitor& monitor) : spec_(spec), monitor_(monitor) {}

  Result<void> run() {
    while (inbox_.receive(kControl, 0) > 0) {
      while (const std::optional<ControlFrame> order = inbox_.next()) TRY(obey(*order));
    }
    return {};
  }

 private:
  Result<void> obey(const ControlFrame& order) {
    const Strings fields = order.fields(3);
    Strings found;
    switch (order.type) {
      case Control::attach:
        TRY(attach(order.id, fields[0], fields[1] == "1", spec_.home, Fd(inbox_.take_descriptor())));
        if (number_in(fields[2]) > 0) monitor_.cap(order.id, int64_t{number_in(fields[2])} << 20);
        break;
      case Control::cover: TRY(cover(cover_of(order))); break;
      case Control::mappable: {
        TRY_SET(found, mappable_files());
        break;
      }
      case Control::trace:
        // Without it, what one command does counts for all that are running.
        if (Result<Child> started = start_trace(spec_, Fd(inbox_.take_descriptor())))
          tracer_.emplace(std::move(*started));
        break;
      case Control::traced:
        if (tracer_) tracer_->wait();
        break;
      case Control::pack:
        if (const auto pack = shadow::PackOrder::of(fields)) monitor_.use_pack(*pack, Fd(inbox_.take_descriptor()));
        return {};
      case Control::mark: return monitor_.mark(shadow::Mark::of(fields)), Result<void>();
      case Control::settle: return monitor_.hurry(), Result<void>();
      default:
        // Everything else in this process namespace is the sandbox.
        ::kill(-1, order.type == Control::freeze ? SIGSTOP : SIGCONT);
        return {};
    }
    std::string reply;
    for (const std::string& text : found) reply += ControlFrame::of(Control::found, 0, {text}).bytes();
    std::ignore = write_all(kControl, reply + ControlFrame::of(Control::done, 0).bytes());
    return {};
  }

  const Spec& spec_;
  Monitor& monitor_;
  Inbox<Control> inbox_;
  std::optional<Child> tracer_;
};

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
  TRY_SET(const std::shared_ptr<Monitor> monitor, Monitor::start(kChanges));
  if (monitor->sees_calls()) leave_folders_unpinned();
  if (!monitor->sees_calls()) tell(Control::unenforced, {std::string(kAttribution)});
  TRY(boot_bundle(spec, kChannel, monitor->sees_calls()));
  ::close(kChannel);
  std::signal(SIGCHLD, SIG_IGN);  // runsc's processes are now ours to reap
  return Server(spec, *monitor).run();
}

Result<void> map_user(pid_t inner, uid_t uid, gid_t gid) {
  TRY(write_file(fmt::format("/proc/{}/setgroups", inner), "deny"));
  TRY(write_file(fmt::format("/proc/{}/uid_map", inner), fmt::format("0 {} 1", uid)));
  return write_file(fmt::format("/proc/{}/gid_map", inner), fmt::format("0 {} 1", gid));
}

// There a user namespace can be made, but has no rights unless a profile names the program, so it is a later step that
// fails. Empty if that is not so here.
std::string apparmor_advice() {
  const auto text_of = [](const char* path) { return std::string(trim(read_file(path, 4096).value_or(""))); };
  const bool is_restricted = text_of("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1";
  const bool has_profile = text_of("/proc/self/attr/apparmor/current").ends_with(')');
  if (::geteuid() == 0 || !is_restricted || has_profile) return "";
  return "; AppArmor restricts user namespaces here. To allow them for Interlock alone, run: sudo " +
         shell_quote(sibling_program("interlock-apparmor"));
}

Result<void> supervise(const Spec& spec, Cgroup& cgroup, const std::string& advice) {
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
    if (!kept) tell(Control::error, {kept.error().message + advice});
    ::_exit(0);
  }
  ::close(kChannel);
  ::close(kChanges);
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
  const std::string advice = apparmor_advice();
  const Result<void> done = supervise(spec, cgroup, advice);
  if (!done) tell(Control::error, {done.error().message + advice});
  if (cgroup.ran_out_of_memory()) tell(Control::out_of_memory);
  cgroup.remove();
  return done.has_value();
}

}  // namespace interlock::sandbox::warden
