#include "sandbox/runners/runsc.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <deque>

#include "base/crypto/crypto.h"
#include "base/json/codec.h"
#include "base/os/process.h"
#include "base/os/user.h"
#include "net/loop/stream.h"
#include "net/unix/unix_socket.h"
#include "sandbox/runners/runsc_trace.h"
#include "sandbox/storage/image.h"
#include "sandbox/warden/cgroup.h"
#include "sandbox/warden/warden.h"

namespace interlock::sandbox {
namespace {

using warden::Control;
using warden::ControlFrame;

constexpr Millis kAnswerTimeout = 30 * kSecond;
// It needs a moment to remove its cgroup, and after a kill for the kernel to end what it ran.
constexpr Millis kEndTimeout = 5 * kSecond;
constexpr Millis kReapInterval = 1;

std::string cgroup_prefix(const std::string& home) { return "interlock-" + to_hex(sha256({home})).substr(0, 12) + "-"; }

// The daemon's end of a warden.
class Warden final : public Machine {
 public:
  Warden(net::Loop& loop, Child child, Fd control, Fd changes, Confinement confinement,
         std::function<void(Ending)> ended)
      : loop_(loop),
        child_(std::move(child)),
        control_(net::Stream::adopt(loop, std::move(control))),
        changes_(loop, std::move(changes)),
        confinement_(std::move(confinement)),
        ended_(std::move(ended)),
        deadline_(loop),
        reaper_(loop) {
    control_->start({.data = [this](std::string_view bytes) { receive(bytes); },
                     .end = [this] { reap(); },
                     .broken = [this] { reap(); }});
  }

  ~Warden() override {
    control_->close();
    child_.release();  // it ends by itself now, and has cleaning up to do that a kill would prevent
  }

  void attach(std::vector<Attachment> folders, const std::shared_ptr<const Storage>& storage,
              Reply<void> done) override {
    if (storage) folders[0].path = storage->path;
    for (size_t slot = 1; slot < folders.size(); ++slot) expect([](const auto&) {});
    expect_done(done);
    if (!storage || !storage->mount) return attach_all(folders, {});
    storage->mount([this, alive = std::weak_ptr(alive_), folders, storage](const Result<std::shared_ptr<Fd>>& mounted) {
      if (alive.expired()) return;
      if (mounted) return attach_all(folders, std::move(**mounted));
      ending_.error = mounted.error().message;
      stop();
    });
  }

  void cover(const Cover& cover, Reply<void> done) override {
    Strings fields = {cover.path, std::to_string(static_cast<int>(cover.kind))};
    for (const Placeholder& one : cover.placeholders)
      fields.insert(fields.end(),
                    {one.path, std::to_string(one.mode), std::to_string(one.size), std::to_string(one.time), one.link});
    expect_done(done);
    tell(Control::cover, cover.slot, fields);
  }

  void list_mappable(Reply<Strings> done) override {
    expect(std::move(done));
    tell(Control::mappable);
  }

  void follow(Activity& activity) override {
    activity_ = &activity;
    await_changes();
  }

  // The trace comes second, since a file is opened before it is changed.
  void drain() override {
    if (activity_ == nullptr) return;
    std::array<char, 256 << 10> buffer;
    for (ssize_t size = buffer.size(); size == std::ssize(buffer);) {
      size = ::recv(changes_.descriptor(), buffer.data(), buffer.size(), MSG_DONTWAIT);
      changes_ended_ = size == 0;
      if (size > 0) change_frames_.feed({buffer.data(), static_cast<size_t>(size)});
    }
    if (trace_) trace_->drain();
    while (const auto frame = change_frames_.next()) {
      if (frame->type != FileChange::Kind::marked) {
        activity_->changing(FileChange::of(*frame));
      } else if (!marks_.empty()) {
        loop_.post(std::move(marks_.front()));
        marks_.pop_front();
      }
    }
  }

  void settle() override { tell(Control::settle); }

  void keep_changes(const shadow::PackOrder& order, Fd pack) override {
    tell(Control::pack, 0, order.fields(), std::move(pack));
  }

  void mark(const shadow::Mark& mark, net::Task done) override {
    marks_.push_back(std::move(done));
    tell(Control::mark, 0, mark.fields());
  }

  void trace_processes(Reply<void> done) override {
    const auto socket = std::make_shared<Fd>(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
    expect([this, alive = std::weak_ptr(alive_), socket](const Result<Strings>& listens) {
      if (listens && *socket && !alive.expired()) trace_.emplace(loop_, std::move(*socket), *activity_);
    });
    tell(Control::trace, 0, {}, Fd(::fcntl(socket->get(), F_DUPFD_CLOEXEC, 0)));
    expect_done(done);
    tell(Control::traced);
  }

  void set_frozen(bool frozen) override { tell(frozen ? Control::freeze : Control::thaw); }

  void stop() override {
    if (std::exchange(is_stopping_, true)) return;
    control_->finish_writing();
    deadline_.set(kEndTimeout, [this] {
      child_.signal(SIGKILL);
      deadline_.set(kEndTimeout, [this] { finish(); });
    });
  }

  const Confinement& confinement() const override { return confinement_; }

 private:
  void tell(Control type, uint32_t slot = 0, const Strings& fields = {}, Fd descriptor = {}) {
    control_->write_with(ControlFrame::of(type, slot, fields).bytes(), std::move(descriptor));
  }

  // The storage's mount goes with the first, so none is sent before that.
  void attach_all(const std::vector<Attachment>& folders, Fd storage) {
    for (uint32_t slot = 0; slot < folders.size(); ++slot) {
      const Attachment& one = folders[slot];
      tell(Control::attach, slot, {one.path, one.is_writable ? "1" : "0", std::to_string(one.cap_mb)},
           std::exchange(storage, Fd()));
    }
  }

  void await_changes() {
    changes_.when_readable([this] {
      drain();
      if (!changes_ended_) await_changes();
    });
  }

  void expect_done(const Reply<void>& done) {
    expect([done](const Result<Strings>& answer) { answer ? done({}) : done(Failure(answer.error())); });
  }

  void expect(Reply<Strings> done) {
    waiting_.push_back(std::move(done));
    if (waiting_.size() == 1) await_answer();
  }

  void await_answer() {
    if (is_stopping_) return;
    if (waiting_.empty()) return deadline_.cancel();
    deadline_.set(kAnswerTimeout, [this] {
      ending_.error = fmt::format("runsc, or the file system of one of its folders, did not answer within {} s",
                                  kAnswerTimeout / kSecond);
      stop();
    });
  }

  void receive(std::string_view bytes) {
    frames_.feed(bytes);
    while (const std::optional<ControlFrame> frame = frames_.next()) {
      if (frame->type == Control::unenforced)
        std::ranges::copy(frame->fields(0), std::back_inserter(confinement_.unenforced));
      if (frame->type == Control::error) ending_.error = to_utf8(frame->fields(1)[0]);
      if (frame->type == Control::out_of_memory) ending_.out_of_memory = true;
      if (frame->type == Control::found) found_.push_back(frame->fields(1)[0]);
      if (frame->type == Control::done && !waiting_.empty()) {
        const Reply<Strings> done = std::move(waiting_.front());
        waiting_.pop_front();
        await_answer();
        done(std::exchange(found_, {}));
      }
    }
  }

  void reap() {
    control_->close();
    stop();
    child_.has_ended() ? finish() : reaper_.set(kReapInterval, [this] { reap(); });
  }

  // Any of these callbacks may drop this object, so they are taken out of it first.
  void finish() {
    control_->close();
    drain();
    child_.release();
    const Ending ending = ending_;
    const std::deque<Reply<Strings>> waiting = std::move(waiting_);
    std::exchange(ended_, nullptr)(ending);
    for (const Reply<Strings>& done : waiting) done(unavailable("{}", ending.error));
  }

  net::Loop& loop_;
  Child child_;
  std::shared_ptr<net::Stream> control_;
  net::Watch changes_;
  BasicFrameReader<FileChange::Kind> change_frames_{kMaxFrameToDaemon};
  bool changes_ended_ = false;
  Activity* activity_ = nullptr;
  std::optional<RunscTrace> trace_;
  Confinement confinement_;
  std::function<void(Ending)> ended_;
  BasicFrameReader<Control> frames_{kMaxFrameToDaemon};
  std::deque<net::Task> marks_;
  std::deque<Reply<Strings>> waiting_;
  Strings found_;  // for the first of those
  Ending ending_;
  net::Timer deadline_;  // for an answer, then for its end
  net::Timer reaper_;
  bool is_stopping_ = false;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

Result<warden::Spec> warden_spec(const BootSpec& spec, const User& user) {
  const std::string runsc = find_system_program(spec.settings.runsc);
  if (runsc.empty() || ::access(runsc.c_str(), X_OK) != 0) {
    return unavailable("{} was not found; install gVisor with scripts/setup, or set `runsc` under [sandbox]",
                       spec.settings.runsc);
  }
  std::string image;
  if (!spec.settings.image.empty()) {
    TRY_SET(image, find_image(spec.home, spec.settings.image));
  }
  return warden::Spec{.runsc = runsc,
                      .platform = spec.settings.platform,
                      .init = sibling_program("interlock-init"),
                      .image = image,
                      .home = spec.home,
                      .user = spec.user,
                      .group = user.gid,
                      .groups = user.groups,
                      .cgroup = cgroup_prefix(spec.home) + random_id(8),
                      .limits = spec.limits};
}

Result<std::unique_ptr<Machine>> boot(net::Loop& loop, const BootSpec& spec, Fd channel,
                                      std::function<void(Ending)> ended) {
  const Isolation isolation = spec.settings.platform == "kvm" ? Isolation::virtual_kernel : Isolation::user_kernel;
  if (isolation < spec.settings.minimum) {
    return unavailable(
        "the policy demands the isolation \"{}\", and runsc on {} gives \"{}\"; change `platform` or "
        "`minimum_isolation` under [sandbox]",
        isolation_names()[static_cast<size_t>(spec.settings.minimum)], spec.settings.platform,
        isolation_names()[static_cast<size_t>(isolation)]);
  }
  const User user = User::last_found(spec.user);
  TRY_SET(const warden::Spec arguments, warden_spec(spec, user));
  TRY_SET(auto control, net::socket_pair());
  TRY_SET(auto changes, net::socket_pair());
  // No variable of the daemon's goes along: some hold credentials.
  TRY_SET(Child child, Child::start({{sibling_program("interlock-warden"), codec::write(arguments).dump()},
                                     {"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
                                     {control.second.get(), -1, STDERR_FILENO, channel.get(), changes.second.get()}}));
  return std::unique_ptr<Machine>(
      std::make_unique<Warden>(loop, std::move(child), std::move(control.first), std::move(changes.first),
                               Confinement{isolation, "runsc/" + spec.settings.platform}, std::move(ended)));
}

}  // namespace

Runner runsc_runner() { return boot; }

void sweep_after_crash(const std::string& home) { sweep_cgroups(own_cgroup_parents(), cgroup_prefix(home)); }

}  // namespace interlock::sandbox
