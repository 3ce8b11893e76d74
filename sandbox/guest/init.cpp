#include "sandbox/guest/init.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstddef>

#include "sandbox/channel/file_change.h"
#include "sandbox/channel/inbox.h"
#include "sandbox/guest/channel.h"
#include "sandbox/guest/job.h"
#include "sandbox/guest/relays.h"
#include "sandbox/guest/root.h"
#include "sandbox/guest/spawn.h"
#include "sandbox/guest/watcher.h"

namespace interlock::sandbox::guest {
namespace {

// Blocks every signal, and returns a descriptor that tells of children that end.
Descriptor take_signals() {
  sigset_t signals;
  sigfillset(&signals);
  ::sigprocmask(SIG_SETMASK, &signals, nullptr);
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  return Descriptor(::signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC));
}

// Commands run as user 0. Whether one may signal or trace init turns on init's real and saved user.
void protect() {
  constexpr uid_t kOwnUser = 1;
  if (::setresuid(kOwnUser, 0, kOwnUser) != 0 || ::prctl(PR_SET_DUMPABLE, 0) != 0) fail("protect init");
}

// On a symbolic link, gVisor fails lgetxattr with EBADF, and `ls -l` then complains about every link. This has it say
// "not supported" instead, as many file systems do. It is a convenience, so it need not succeed.
void quiet_link_attributes() {
  std::array<sock_filter, 4> filter = {{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_lgetxattr, 0, 1),
                                        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EOPNOTSUPP),
                                        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog program{filter.size(), filter.data()};
  ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

// Makes gVisor tell whatever watches these that they were modified. No file's time changes.
void echo(const std::vector<std::string>& paths) {
  const std::array<timespec, 2> times = {{{0, UTIME_OMIT}, {kEchoSeconds, 0}}};
  for (const std::string& path : paths)
    ::utimensat(AT_FDCWD, (kSlotsPath + ("/0/" + path)).c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

void evict() {
  const Descriptor folder(::open((std::string(kSlotsPath) + kFillerFolder).c_str(), O_PATH | O_CLOEXEC));
  for (int name = 0; name < kFillerFiles; ++name)
    std::ignore = ::faccessat(folder.get(), std::to_string(name).c_str(), F_OK, 0);
  send(Frame::of(Message::evicted, 0));
}

class Init {
 public:
  // Whatever is read in a turn was produced before that turn's look at the watches, and is sent on only after the
  // daemon has noted what that look found. So no byte of a private file leaves before its opening is known.
  [[noreturn]] void run() {
    while (true) {
      const Poll poll = wait();
      relays_.read(poll);
      for (auto& [id, job] : jobs_) job.read(poll);
      if (poll.readable(scratch_.descriptor())) scratch_.drain();
      if (poll.readable(children_.get())) reap();
      if (poll.readable(kChannel)) receive();
      while (const std::optional<Frame> frame = inbox_.next()) handle(*frame);
      take_in(watcher_.check());
      relays_.write(!watcher_.is_waiting());
      for (auto& [id, job] : jobs_) job.write(!watcher_.is_waiting());
      std::erase_if(jobs_, [&](const auto& job) { return job.second.delivered() && !alive_.contains(job.first); });
    }
  }

 private:
  Poll wait() const {
    Poll poll;
    for (const int fd : {kChannel, children_.get(), watcher_.descriptor(), scratch_.descriptor()})
      poll.want(fd, POLLIN);
    relays_.want(poll, !watcher_.is_waiting());
    for (const auto& [id, job] : jobs_) job.want(poll, !watcher_.is_waiting());
    poll.wait();
    return poll;
  }

  void receive() {
    const ssize_t size = inbox_.receive(kChannel, MSG_DONTWAIT);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) ::_exit(0);
  }

  Descriptor take_socket() {
    Descriptor socket(inbox_.take_descriptor());
    if (::fcntl(socket.get(), F_SETFL, O_NONBLOCK) != 0) fail("receive a socket from the daemon");
    return socket;
  }

  void handle(const Frame& frame) {
    const std::vector<std::string> fields = frame.fields(4);
    const auto found = jobs_.find(frame.id);
    const Job* job = found != jobs_.end() ? &found->second : nullptr;
    switch (frame.type) {
      case Message::mount:
        watcher_.note_mount(frame.id, fields[0]);
        return mount_slot(static_cast<int>(frame.id), fields[0]);
      case Message::provision: return provision(frame);
      case Message::environment: environment_ = frame.fields(0); return;
      case Message::start: return start(frame);
      case Message::signal: return job != nullptr ? job->signal(number_in(fields[0])) : void();
      case Message::resize: return job != nullptr ? job->resize(number_in(fields[0]), number_in(fields[1])) : void();
      case Message::kill: return job != nullptr ? job->kill_all() : void();
      case Message::watch: return watcher_.watch(fields[0], {number_in(fields[1]), number_in(fields[2])});
      case Message::watch_name:
        return watcher_.watch_name(fields[0], {number_in(fields[1]), number_in(fields[2])}, fields[3] == "1");
      case Message::unwatch: return watcher_.unwatch(fields[0]);
      case Message::unwatch_name: return watcher_.unwatch_name(fields[0]);
      case Message::take_in: return take_in({number_in(fields[0]), number_in(fields[1])});
      case Message::step: return job != nullptr ? step(found->second, frame.fields(2)) : void();
      case Message::evict: return evict();
      case Message::echo: return echo(frame.fields(0));
      case Message::noted: return watcher_.noted();
      case Message::network: return relays_.handle(frame, [this] { return take_socket(); });
      default: fail("understand the daemon");
    }
  }

  void start(const Frame& frame) {
    take_in(watcher_.check());
    // A background job may have written scratch files since its command ended.
    for (const uint32_t id : alive_) follow_scratch(jobs_.at(id));
    scratch_.watch_new_folders();
    watcher_.begin_command();
    jobs_.try_emplace(frame.id, frame, environment_, take_socket());
    alive_.insert(frame.id);
    ask_for_repeats();
    send(Frame::of(Message::started, frame.id, {std::to_string(jobs_.at(frame.id).pid())}));
  }

  // The daemon knows which of the agent's processes opened and wrote what, so its word stands.
  void step(Job& agent, const std::vector<std::string>& fields) {
    agent.labels = {number_in(fields[0]), number_in(fields[1])};
    follow_scratch(agent, {fields.begin() + 2, fields.end()});
    scratch_.watch_new_folders();
    watcher_.begin_command();
    agent.begin_step();
    ask_for_repeats();
  }

  void ask_for_repeats() {
    watcher_.set_repeats(alive_.size() > 1 || (!alive_.empty() && jobs_.at(*alive_.begin()).has_steps));
  }

  // For scratch files, which process opened a file is not known, so it counts for all.
  void take_in(Labels labels) {
    for (const uint32_t id : alive_) jobs_.at(id).labels.add(labels);
  }

  // With `names`, only the files that have one of those.
  void follow_scratch(const Job& job, const std::set<std::string>& names = {}) {
    if (!job.labels.any()) return;
    // An installation writes thousands of files that are merely untrusted, as its session already is.
    Scratch::Changes changes = scratch_.changed_since(job.started(), job.labels.data > 0 ? "" : "/tmp");
    std::erase_if(changes.files, [&](const std::string& path) {
      return !names.empty() && !names.contains(path.substr(path.rfind('/') + 1));
    });
    watcher_.watch_scratch(changes, job.labels);
  }

  void reap() {
    bool ended = false;
    read_some(children_.get(), ended);
    std::map<pid_t, int> statuses;
    int status = 0;
    pid_t pid = 0;
    while ((pid = ::waitpid(-1, &status, WNOHANG | __WALL)) > 0) statuses[pid] = status;
    std::set<uint32_t> owners;
    if (pid == 0) {  // some child is still there
      for (const auto& process : list_processes()) owners.insert(process.second);
    }
    take_in(watcher_.check());
    for (const uint32_t id : std::set(alive_)) {
      Job& job = jobs_.at(id);
      const auto own = job.finished() ? statuses.end() : statuses.find(job.pid());
      const bool has_ended = own != statuses.end();
      // A process that belongs to no running command might belong to any.
      const bool lingers = std::ranges::any_of(owners, [&](uint32_t of) { return of == id || !alive_.contains(of); });
      if (!has_ended && (!job.finished() || lingers)) continue;
      follow_scratch(job);
      // What an agent leaves behind would go on changing files that its user has just been told of.
      if (has_ended && lingers && job.has_steps) job.kill_all();
      if (has_ended) job.finish(own->second, lingers);
      if (!has_ended) send(Frame::of(Message::settled, id));
      if (!lingers) alive_.erase(id);
    }
    ask_for_repeats();
  }

  Descriptor children_ = take_signals();
  Inbox<Message> inbox_;
  Watcher watcher_;
  Scratch scratch_;
  Relays relays_;
  std::vector<std::string> environment_;
  std::map<uint32_t, Job> jobs_;
  std::set<uint32_t> alive_;  // the jobs that still have a process
};

}  // namespace

void run_init(int scratch_mb) {
  ::umask(022);
  build_root(scratch_mb);
  Init init;
  protect();
  quiet_link_attributes();
  send(Frame::of(Message::ready, 0));
  init.run();
}

}  // namespace interlock::sandbox::guest
