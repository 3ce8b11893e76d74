#include "sandbox/pool/sandbox.h"

#include <climits>

#include "base/os/user.h"
#include "net/unix/unix_socket.h"
#include "sandbox/channel/provision.h"
#include "sandbox/pool/provision.h"

namespace interlock::sandbox {
namespace {

using Kind = Outcome::Kind;

constexpr Millis kBootTimeout = 30 * kSecond;
// An idle gVisor keeps waking up, which costs some percent of a core.
constexpr Millis kFreezeDelay = 500;
// init keeps within these by itself, so they matter only if it is no longer ours.
constexpr int kMaxUnreadAnswers = 16384;
constexpr size_t kMaxUnread = 64 << 20;

int level_in(const std::string& field) { return std::clamp(number_in(field), 0, 100); }

void add_findings(Outcome& outcome, Tracker::Findings findings, const Limits& limits) {
  outcome.planted = std::move(findings.planted);
  Strings notes;
  if (!outcome.message.empty()) notes.push_back(outcome.message);
  if (!findings.locked.empty())
    notes.push_back("a program outside the sandbox has a lock on these, so they could only be read: " +
                    printable(join(findings.locked, ", ")));
  if (findings.filled_home) {
    notes.push_back(
        fmt::format("the sandbox's home is full at {} MB; `cache_mb` under [limits] sets that", limits.cache_mb));
    if (outcome.limit.empty()) outcome.limit = "cache";
  }
  for (const std::string& why : findings.assumptions)
    notes.push_back("the session's labels assume the worst, since " + why);
  outcome.message = join(notes, ". ");
}

}  // namespace

Sandbox::Sandbox(net::Loop& loop, BootSpec spec, Fd channel, net::Task changed)
    : loop_(loop),
      spec_(std::move(spec)),
      changed_(std::move(changed)),
      channel_(net::Stream::adopt(loop, std::move(channel))),
      deadline_(loop),
      freezer_(loop) {}

Result<std::shared_ptr<Sandbox>> Sandbox::boot(net::Loop& loop, const Runner& runner, BootSpec spec,
                                               net::Task changed) {
  TRY_SET(auto channel, net::socket_pair());
  std::shared_ptr<Sandbox> sandbox(new Sandbox(loop, std::move(spec), std::move(channel.first), std::move(changed)));
  Sandbox* self = sandbox.get();  // it owns all that calls back
  TRY_SET(sandbox->machine_, runner(loop, sandbox->spec_, std::move(channel.second),
                                    [self](const Ending& ending) { self->machine_ended(ending); }));
  const auto died = [self] { self->fail(""); };
  sandbox->channel_->start(
      {.data = [self](std::string_view bytes) { self->receive(bytes); }, .end = died, .broken = died});
  sandbox->deadline_.set(kBootTimeout, [self] {
    self->fail(
        fmt::format("runsc did not start it within {} s; `interlock doctor` tests that", kBootTimeout / kSecond));
  });
  return sandbox;
}

void Sandbox::send(const Frame& frame, Fd descriptor) {
  channel_->write_with(frame.bytes(), std::move(descriptor));
  if (channel_->queued() > kMaxUnread) deadline_.set(0, [this] { fail("it has stopped listening"); });
}

// An answer is a few bytes, and costs far more than that to keep.
void Sandbox::answer(const Frame& frame, Fd descriptor) {
  unread_answers_ = channel_->queued() == 0 ? 0 : unread_answers_ + 1;
  send(frame, std::move(descriptor));
}

void Sandbox::receive(std::string_view bytes) {
  frames_.feed(bytes);
  while (const std::optional<Frame> frame = frames_.next()) {
    if (is_ending()) return;
    if (!handle(*frame)) return fail("it sent something that init never would");
    if (unread_answers_ > kMaxUnreadAnswers) return fail("it has stopped listening");
  }
  if (frames_.garbled()) fail("it garbled its channel");
}

bool Sandbox::handle(const Frame& frame) {
  const Strings fields = frame.fields(4);
  if (frame.type == Message::failed) {
    fail(printable(shorten(fields[0], 300)));
  } else if (frame.type == Message::ready && !std::exchange(ready_, true)) {
    deadline_.cancel();
    tenant_ ? attach() : rest();
  } else if (frame.type == Message::opened && provisioned_ && ++unanswered_ <= kMaxUnanswered) {
    last_opened_ = {level_in(fields[1]), level_in(fields[2])};
    tracker_->opened(shorten(fields[0], PATH_MAX), last_opened_, fields[3] == "1", [self = shared_from_this()] {
      --self->unanswered_;
      self->answer(Frame::of(Message::noted, 0));
    });
  } else if (frame.type == Message::network && provisioned_ && proxy_->knows_secrets()) {
    return proxy_->handle(frame);
  } else if (frame.type == Message::evicted && provisioned_) {
    tracker_->evicted();
  } else if (frame.type == Message::started && provisioned_) {
    tracker_->started(frame.id, number_in(fields[0]));
  } else if (frame.type == Message::settled && provisioned_) {
    // This can overtake the command's exit, which comes by another socket.
    if (lingering_.contains(frame.id)) {
      if (settling_.insert(frame.id).second) exited(frame.id, {}, false);
    } else if (runs_.contains(frame.id)) {
      settled_early_.insert(frame.id);
    }
  } else {
    return false;
  }
  return true;
}

std::vector<std::shared_ptr<Workspace>> Sandbox::folders() const {
  std::vector<std::shared_ptr<Workspace>> all = tenant_->extra_folders;
  all.insert(all.begin(), tenant_->workspace);
  return all;
}

void Sandbox::assign(Tenant tenant) {
  tenant_ = std::move(tenant);
  tracker_ = std::make_shared<Tracker>(loop_, folders(), tenant_->supervisor);
  recorder_ = std::make_shared<Recorder>(loop_, tenant_->shadow_store, folders(),
                                         [this](const std::string& why) { fail(why); });
  const WorkspaceSpec& workspace = tenant_->workspace->spec();
  proxy_.emplace(
      loop_, tenant_->supervisor, Proxy::Tenant{spec_.user, workspace.storage ? "" : workspace.folder},
      Proxy::Links{
          [this](net::Task task) { tracker_->when_current(std::move(task)); },
          [this](Labels labels) { tracker_->take_in(labels); },
          [this](const Frame& frame, Fd socket) { answer(frame, std::move(socket)); },
          [this](const auto& older, const auto& newer, const auto& done) { tracker_->is_ancestor(older, newer, done); },
          [this](const auto& url, const auto& commits) { tracker_->history().note_advertised(url, commits); }});
  following_secrets_ =
      tenant_->supervisor->follow_secrets([this](Result<AgentSecrets> secrets) { take_secrets(std::move(secrets)); });
  wake();
  if (ready_) attach();
}

void Sandbox::take_secrets(Result<AgentSecrets> secrets) {
  if (!secrets) return fail("its agent's secrets cannot be read: " + secrets.error().message);
  const bool are_first = !proxy_->knows_secrets();
  proxy_->set_secrets(std::move(*secrets));
  if (provisioned_ && are_first) start_waiting();
}

void Sandbox::attach() {
  std::vector<Attachment> attachments;
  for (const std::shared_ptr<Workspace>& folder : folders()) {
    using enum WorkspaceSpec::Kind;
    const WorkspaceSpec& spec = folder->spec();
    const bool is_capped = spec.kind == cache && !spec.is_history;
    attachments.push_back({spec.folder, spec.kind != read_only, is_capped ? spec_.limits.cache_mb : 0});
  }
  machine_->attach(attachments, tenant_->workspace->spec().storage,
                   [self = shared_from_this()](const Result<void>& attached) {
                     // If that failed, the machine has ended and has said why.
                     if (!attached || self->is_ending()) return;
                     self->proxy_->prepare([self] {
                       if (!self->is_ending()) self->provision();
                     });
                   });
}

void Sandbox::provision() {
  std::vector<Mount> mounts = {{0, tenant_->mount_point}};
  for (const std::shared_ptr<Workspace>& extra : tenant_->extra_folders) {
    const WorkspaceSpec& spec = extra->spec();
    mounts.push_back({static_cast<uint32_t>(mounts.size()), spec.seen_at(), spec.kind == WorkspaceSpec::Kind::cache});
  }
  for (const Frame& frame : boot_frames(User::last_found(spec_.user), spec_.settings, mounts)) send(frame);
  provisioned_ = true;
  tracker_->connect(*machine_,
                    {[this](const Frame& frame) { send(frame); }, [this](const GitView& view) { show_git(view); },
                     [this](const std::string& why) { fail(why); }});
  recorder_->connect(*machine_);
  start_waiting();
}

void Sandbox::show_git(const GitView& view) {
  if (view == git_view_) return;
  git_view_ = view;
  for (const auto& [path, content] : git_view_files(view, proxy_->environment()))
    send(provision_frame(Provision::file, {path, content}));
}

// Commands that are running keep their variables, and a placeholder outlasts a change of its secret's value.
void Sandbox::send_environment(const Command& command) {
  std::pair wanted{proxy_->environment(), command.tools};
  if (wanted == environment_) return;
  for (const Frame& frame :
       environment_frames(User::last_found(spec_.user), spec_.settings, wanted.first, wanted.second))
    send(frame);
  environment_ = std::move(wanted);
}

void Sandbox::run(std::shared_ptr<Run> run) {
  run->note_placed();
  waiting_.push_back(run);
  wake();
  recorder_->begin(run, [self = shared_from_this()] {
    if (self->provisioned_ && !self->is_ending()) self->start_waiting();
  });
}

void Sandbox::start_waiting() {
  if (!proxy_->knows_secrets()) return;
  // A confined agent's tool calls are told apart as several commands are.
  const bool has_agent = std::ranges::any_of(waiting_, [](const auto& run) { return run->command().agent != nullptr; });
  tracker_->prepare(waiting_.size() + (has_agent ? 1 : 0), [self = shared_from_this(), this] {
    if (is_ending()) return;
    for (const std::shared_ptr<Run>& run : std::exchange(waiting_, {})) {
      if (!run->is_done()) recorder_->has_begun(run) ? start(run) : waiting_.push_back(run);
    }
    rest();
  });
}

void Sandbox::start(const std::shared_ptr<Run>& run) {
  const uint32_t id = ++last_id_;
  const Command& command = run->command();
  if (const Result<void> begun = proxy_->begin(id, command); !begun)
    return run->finish(Outcome::of(Kind::failed, begun.error().message));
  runs_[id] = run;
  send_environment(command);
  Strings fields = {command.cwd,
                    std::to_string(spec_.limits.processes),
                    std::to_string(spec_.limits.cpu_seconds),
                    std::to_string(command.terminal.rows),
                    std::to_string(command.terminal.columns),
                    command.terminal.type};
  fields.insert(fields.end(), command.argv.begin(), command.argv.end());
  Fd socket =
      run->start({[this, id](Message type, const Strings& more) { send(Frame::of(type, id, more)); },
                  [this, id](int status, bool leaves_processes, const std::string& limit) {
                    const bool has_settled = settled_early_.erase(id) > 0;
                    exited(id, Outcome::of_status(status, limit, spec_.limits), leaves_processes && !has_settled);
                  },
                  [this](const std::string& why) { fail(why); }, std::bind_front(&Sandbox::next_step, this)});
  tracker_->begin(id, command, [&] { send(Frame::of(Message::start, id, fields), std::move(socket)); });
}

void Sandbox::next_step(const Step& step, const Reply<void>& done) {
  const net::Task reply = [self = shared_from_this(), done] {
    done(self->is_ending() ? Result<void>(unavailable("the sandbox has ended")) : Result<void>());
  };
  tracker_->next_step(step, [recorder = recorder_, decision = step.may_write ? step.decision : 0, reply] {
    decision != 0 ? recorder->next_step(decision, reply) : reply();
  });
}

void Sandbox::exited(uint32_t id, Outcome outcome, bool leaves_processes) {
  if (machine_) confinement_ = machine_->confinement();
  outcome.confinement = confinement_;
  if (leaves_processes) lingering_.insert(id);
  tracker_->finish(
      id, leaves_processes,
      [self = shared_from_this(), this, id, outcome, leaves_processes](Tracker::Findings findings) mutable {
        add_findings(outcome, std::move(findings), spec_.limits);
        finish(id, std::move(outcome), leaves_processes);
      });
}

void Sandbox::finish(uint32_t id, Outcome outcome, bool leaves_processes) {
  if (!leaves_processes) {
    proxy_->end(id);
    lingering_.erase(id);
    settling_.erase(id);
  }
  ++ending_jobs_;
  recorder_->end(runs_.contains(id) ? runs_.at(id) : nullptr, !lingering_.empty(),
                 [self = shared_from_this(), id, ended = std::move(outcome)](shadow::Summary changed) mutable {
                   --self->ending_jobs_;
                   ended.changed = std::move(changed);
                   if (const auto run = self->runs_.extract(id)) run.mapped()->finish(std::move(ended));
                   self->rest();
                 });
}

void Sandbox::wake() {
  freezer_.cancel();
  if (ready_) deadline_.cancel();
  if (std::exchange(frozen_, false)) machine_->set_frozen(false);
}

void Sandbox::rest() {
  last_used_ = wall_clock();
  if (!has_commands()) loop_.post(changed_);
  if (is_ending() || has_commands()) return;
  if (tenant_) deadline_.set(spec_.settings.idle_seconds * kSecond, [this] { end(Outcome::of(Kind::stopped, "")); });
  if (is_idle()) freezer_.set(kFreezeDelay, [this] { machine_->set_frozen(frozen_ = true); });
}

void Sandbox::fail(const std::string& why) { end(Outcome::of(Kind::failed, why)); }

void Sandbox::end(Outcome outcome) {
  if (is_ending()) return;
  ending_ = std::move(outcome);
  deadline_.cancel();
  freezer_.cancel();
  channel_->close();
  if (proxy_) proxy_->close();
  following_secrets_.reset();
  // init may have had more to tell.
  if (unanswered_ >= kMaxUnanswered) tracker_->opened("", last_opened_, false, nullptr);
  if (tracker_) tracker_->disconnect();
  if (machine_) machine_->stop();
}

// Outcomes wait for this, since only now is it known why the sandbox died, and that nothing in it can still write.
void Sandbox::machine_ended(const Ending& ending) {
  const std::shared_ptr<Sandbox> self = shared_from_this();
  confinement_ = machine_->confinement();
  // The tracker may still ask it for what it has told.
  const std::unique_ptr<Machine> ended = std::move(machine_);
  fail("");
  if (recorder_) recorder_->machine_ended();
  if (tracker_) tracker_->machine_ended();
  Outcome outcome = *ending_;
  if (ending.out_of_memory && outcome.kind == Kind::failed) {
    outcome = Outcome::of(Kind::out_of_memory,
                          fmt::format("the sandbox used more than its {} MB and was ended, with its scratch files; "
                                      "`memory_mb` under [limits] sets that",
                                      spec_.limits.memory_mb));
  } else if (outcome.kind == Kind::failed) {
    const std::string cause = !ending.error.empty() ? ending.error : outcome.message;
    outcome.message = fmt::format("the sandbox {}: {}", provisioned_ ? "ended" : "cannot start, so nothing ran",
                                  cause.empty() ? "gVisor stopped without saying why" : cause);
  }
  for (const std::shared_ptr<Run>& run : std::exchange(waiting_, {})) run->finish(outcome);
  std::set<uint32_t> unfinished = lingering_;
  for (const auto& run : runs_) unfinished.insert(run.first);
  for (const uint32_t id : unfinished) exited(id, outcome, false);
  rest();
}

}  // namespace interlock::sandbox
