// The life of commands, and what they read. tracker_writes.cpp has what they write, and tracker_steps.cpp divides an
// agent into commands.
#include "sandbox/workspace/tracker.h"

namespace interlock::sandbox {
namespace {

// An editor's save is several events.
constexpr Millis kEchoDelay = 20;
constexpr size_t kMaxEchoes = 2000;
constexpr std::string_view kTooManyOpens = "a command opened or wrote more labelled files than can be followed";

}  // namespace

Tracker::Tracker(net::Loop& loop, const std::vector<std::shared_ptr<Workspace>>& folders,
                 std::shared_ptr<Supervisor> supervisor)
    : loop_(loop), supervisor_(std::move(supervisor)), watches_([this](const Frame& frame) {
        if (links_) links_->send(frame);
      }) {
  for (const std::shared_ptr<Workspace>& folder : folders)
    folders_.emplace_back(*this, static_cast<uint32_t>(folders_.size()), folder);
}

void Tracker::connect(Machine& machine, Links links) {
  links_ = std::move(links);
  machine_ = &machine;
  sees_changes_ = !includes(machine.confinement().unenforced, kAttribution);
  machine.follow(*this);
  for (MountedFolder& folder : folders_) folder.tell_covers();
  watch_all();
}

void Tracker::machine_ended() {
  machine_ = nullptr;
  settled_ = UINT32_MAX;
  apply_settled();
}

void Tracker::drain() {
  if (machine_ != nullptr && is_busy()) machine_->drain();
}

void Tracker::watch_all() {
  unwatched_ = {};
  for (MountedFolder& folder : folders_) folder.tell_labels();
}

void Tracker::when_current(net::Task task) {
  waiting_.push_back(std::move(task));
  release();
}

void Tracker::prepare(size_t count, net::Task task) {
  for (MountedFolder& folder : folders_) folder.followed().label_writes([this] { return hold(); });
  if (links_ && running_.size() + count > 1 && !std::exchange(traces_, true)) {
    if (is_busy()) openers_.set_eldest(*running_.begin());
    machine_->trace_processes(pending(nullptr));
  }
  when_current([this, task = std::move(task)] {
    refresh_git();
    when_current(task);
  });
}

void Tracker::refresh_git() {
  git_has_changed_ = false;
  GitView view;
  for (MountedFolder& folder : folders_) folder.followed().protection().refresh(view);
  if (links_) links_->show_git(view);
}

void Tracker::release() {
  const std::shared_ptr<Tracker> self = shared_from_this();
  if (waiting_.empty()) return;
  drain();
  bool is_current = true;
  for (MountedFolder& folder : folders_) {
    const Result<bool> caught_up = folder.followed().catch_up();
    if (!caught_up && links_) return Links(*links_).fail(caught_up.error().message);
    is_current = is_current && caught_up.value_or(true);
  }
  if (!is_current || pending_ > 0) return;
  for (const net::Task& task : std::exchange(waiting_, {})) task();
}

void Tracker::caught_up() {
  if (links_ && !workspace().is_in_place()) return Links(*links_).fail("its workspace was moved or deleted");
  release();
}

Reply<void> Tracker::pending(const net::Task& then) {
  ++pending_;
  return [self = shared_from_this(), then](const Result<void>& result) {
    --self->pending_;
    if (!result && self->links_) Links(*self->links_).fail(result.error().message);
    if (result && then) then();
    self->release();
  };
}

net::Task Tracker::hold() {
  return [done = pending(nullptr)] { done({}); };
}

void Tracker::mount(const Cover& cover) {
  if (!links_) return;
  const Reply<void> done = pending(nullptr);
  covers_.emplace(cover.slot, cover.path);
  if (covers_.size() <= kMaxCovers) return machine_->cover(cover, done);
  loop_.post([done] {
    done(unavailable("more than {} paths are hidden or read-only; name their folders instead", kMaxCovers));
  });
}

// No event of the host's reaches the programs that watch files inside, unless init makes one.
void Tracker::echo(const std::string& path) {
  if (!sees_changes() || unechoed_.size() >= kMaxEchoes || !unechoed_.insert(path).second || unechoed_.size() > 1)
    return;
  echoer_.set(kEchoDelay, [this] {
    const std::set<std::string> paths = std::exchange(unechoed_, {});
    if (links_) links_->send(Frame::of(Message::echo, 0, {paths.begin(), paths.end()}));
  });
}

void Tracker::note_unwatched(Labels labels) {
  if (labels.exceeds(unwatched_)) assume(unwatched_.add(labels), std::string(kTooManyPrivate));
}

// The host saw what may have been a command taking in these labels.
void Tracker::exposed(const std::string& path, Labels labels) {
  const std::optional<std::string> told = is_busy() ? exposed_.note(path, labels) : std::nullopt;
  if (!told) return;
  take_in(labels);
  supervisor_->opened(*told, labels, told->empty() ? std::string(kTooManyOpens) : "", pending(nullptr));
}

void Tracker::assume(Labels labels, const std::string& why) {
  if (!is_busy() || !exposed_.note("", labels)) return;
  // A file that is only assumed to be untrusted would otherwise pass that on to all that is ever written here.
  take_in({labels.data, 0});
  supervisor_->opened("", labels, why, pending(nullptr));
  add_once(findings_.assumptions, why);
}

void Tracker::read_on_host(const std::string& path, Labels labels) {
  const std::optional<std::string> told = is_busy() ? exposed_.note(path, labels) : std::nullopt;
  if (!told) return;
  // With only background jobs running, the reader is more likely an editor.
  if (!foreground_.empty()) take_in(labels);
  supervisor_->opened(*told, labels, "", pending(nullptr));
}

void Tracker::opening(pid_t process, std::string_view name, bool for_writing) {
  openers_.opening(process, name, for_writing, wall_clock());
  if (agent_ && for_writing) agent_->writing(openers_.command_of_process(process), name);
}

void Tracker::started(uint32_t command, pid_t process) {
  if (!traces_) return;
  drain();
  if (running_.contains(command)) openers_.started(process, command);
}

void Tracker::opened(const std::string& path, Labels labels, bool is_repeat, const net::Task& noted) {
  drain();
  const Commands by = traces_ ? openers_.readers(file_name(path), wall_clock(), running_) : Commands();
  if (agent_) {
    const bool is_on_record = is_repeat && !agent_->take_excuse(path);
    if (!is_on_record && agent_->excuses(path, by)) return noted();
    is_repeat = is_on_record;
  }
  spread(labels, by);
  flush_soon();
  // init lets nothing out while the first report is unanswered, so this one need not wait for it.
  if (is_repeat) return noted();
  supervisor_->opened(path, labels, path.empty() ? std::string(kTooManyOpens) : "", pending(noted));
}

void Tracker::take_in(Labels labels) {
  if (!labels.any()) return;
  Commands alive = running_;
  std::erase_if(alive, [this](uint32_t id) { return agent_ && agent_->has_ended(id); });
  spread(labels, alive);
  if (links_)
    links_->send(Frame::of(Message::take_in, 0, {std::to_string(labels.data), std::to_string(labels.untrusted)}));
  flush_soon();
}

void Tracker::begin(uint32_t id, const Command& command, const net::Task& start) {
  // With something else running, the file could be filled again before the command opens it.
  workspace().set_supervisor(supervisor_);
  if (!is_busy() && !command.overwrites.empty()) workspace().empty(command.overwrites);
  if (unwatched_.any()) watch_all();  // there may be room by now
  for (MountedFolder& folder : folders_) {
    for (const std::string& path : folder.followed().changed_unseen()) folder.uninspected.insert(path);
    folder.writes.begin(id, file_clock());
  }
  running_.insert(id);
  foreground_[id] = command;
  if (command.agent) agent_.emplace(id, command.agent);
  exposed_ = {};
  start();
  // So that init tells of each open, also of a file whose first was excused.
  if (links_ && command.agent) links_->send(Frame::of(Message::step, id));
  for (MountedFolder& folder : folders_) folder.writes.take_in(command.labels, {id});
  if (links_ && command.labels.any())
    links_->send(Frame::of(Message::take_in, 0, {std::to_string(command.labels.data), "0"}));
  assume(unwatched_, std::string(kTooManyPrivate));
  for (MountedFolder& folder : folders_) folder.blinded();
}

void Tracker::when_labelled(bool is_last, const net::Task& task) {
  const net::Task close = [this, is_last, task] {
    flush(is_last);
    inspections_ == 0 ? task() : awaiting_inspections_.push_back(task);
  };
  const net::Task label = [this, close] {
    if (!has_labels() || !links_) return close();
    label_writes(hold());
    when_current(close);
  };
  when_settled([this, label] { when_current(label); });
}

void Tracker::finish(uint32_t id, bool leaves_processes, const Finished& done) {
  const net::Task close = [this, id, leaves_processes, done] { close_command(id, leaves_processes, done); };
  when_labelled(true, [this, close] { release_programs(close); });
}

void Tracker::close_command(uint32_t id, bool leaves_processes, const Finished& done) {
  foreground_.erase(id);
  if (!leaves_processes && agent_ && agent_->command() == id) retire(std::exchange(agent_, {})->take_all());
  if (!leaves_processes) retire({id});
  const bool has_changed = leaves_processes ? background_.insert(id).second : background_.erase(id) > 0;
  if (has_changed) supervisor_->has_background_jobs(!background_.empty());
  for (MountedFolder& folder : folders_) {
    if (!is_busy() && !folder.followed().blindness().empty()) folder.followed().recover();
  }
  // What a background job did is told with the next command, since its own has been answered.
  done(has_changed && !leaves_processes ? Findings() : std::exchange(findings_, {}));
}

void Tracker::retire(const Commands& ended) {
  for (const uint32_t id : ended) {
    for (MountedFolder& folder : folders_) folder.end_command(id);
    openers_.ended(id);
    running_.erase(id);
  }
}

void Tracker::is_ancestor(const std::string& older, const std::string& newer, const std::function<void(bool)>& done) {
  constexpr size_t kMaxRepositories = 32;
  std::vector<std::pair<const Workspace*, Repository>> asked;
  for (MountedFolder& folder : folders_) {
    for (Repository& repository : folder.followed().protection().repositories())
      asked.emplace_back(&folder.followed(), std::move(repository));
  }
  std::ranges::stable_sort(asked, {}, [](const auto& one) { return one.second.common.size(); });
  asked.resize(std::min(asked.size(), kMaxRepositories));
  const auto take = [left = std::make_shared<size_t>(asked.size() + 1), proved = std::make_shared<bool>(),
                     done](const std::string& answer) {
    *proved = *proved || answer.starts_with(static_cast<char>(HistoryAnswer::yes));
    if (--*left == 0) done(*proved);
  };
  for (const auto& [folder, repository] : asked)
    history().ask(folder->tree(), repository, folder->spec().user, {.heads = {newer}, .ancestor = older}, take);
  take("");
}

}  // namespace interlock::sandbox
