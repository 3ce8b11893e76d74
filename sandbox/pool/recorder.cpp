#include "sandbox/pool/recorder.h"

#include <fcntl.h>
#include <unistd.h>

#include <chrono>

namespace interlock::sandbox {
namespace {

// How long a change may wait for its record, and for its diff.
constexpr Millis kMarkInterval = kSecond;

// The lasting home is a cache, and the other folders cannot be written.
bool is_kept(const Workspace& folder) {
  return folder.spec().kind == WorkspaceSpec::Kind::workspace || folder.spec().kind == WorkspaceSpec::Kind::repository;
}

}  // namespace

Recorder::Recorder(net::Loop& loop, std::shared_ptr<ShadowStore> store, std::vector<std::shared_ptr<Workspace>> folders,
                   std::function<void(const std::string& why)> fail)
    : store_(std::move(store)), folders_(std::move(folders)), fail_(std::move(fail)), ticker_(loop) {
  for (const std::shared_ptr<Workspace>& folder : folders_) {
    if (is_kept(*folder)) folder->tell(outside_);
  }
}

void Recorder::connect(Machine& machine) {
  machine_ = &machine;
  sees_changes_ = !includes(machine.confinement().unenforced, kAttribution);
  if (interrupted_) hand_over_pack(std::exchange(interrupted_, nullptr));
}

void Recorder::machine_ended() {
  machine_ = nullptr;
  has_ended_ = true;
  ticker_.cancel();
  if (interrupted_) std::exchange(interrupted_, nullptr)();
}

void Recorder::add(Job job) {
  jobs_.push_back(std::move(job));
  if (jobs_.size() == 1) go_on();
}

void Recorder::go_on() {
  Job(jobs_.front())([self = shared_from_this()] {
    self->jobs_.pop_front();
    if (!self->jobs_.empty()) self->go_on();
  });
}

// A command can be stopped before it starts.
bool Recorder::is_idle() {
  std::erase_if(foreground_, [](const auto& run) { return run->is_done(); });
  return foreground_.empty() && !has_background_;
}

shadow::FileState Recorder::pack_state() const {
  return pack_ ? shadow::FileState::of(pack_->file.get()) : shadow::FileState();
}

// A spent pack makes way, so that at the cap it is a long session's oldest changes that are lost, and not its latest.
void Recorder::renew_pack(int64_t record, const net::Task& next) {
  if (has_ended_ || (pack_ && !store_->is_spent(*pack_))) return next();
  const WorkspaceSpec& workspace = folders_.front()->spec();
  shadow::PackHeader header{workspace.user, workspace.storage != nullptr};
  for (const std::shared_ptr<Workspace>& folder : folders_) {
    if (is_kept(*folder)) header.folders.push_back(folder->tree().root());
  }
  store_->open_pack(record, header, [this, next](Result<std::shared_ptr<OpenPack>> opened) {
    if (has_ended_ || (!opened && pack_)) return next();
    if (!opened) return fail_("its changes could not be kept: " + opened.error().message), next();
    pack_ = std::move(*opened);
    if (is_idle()) {
      history_ = {};
      unread_packs_.clear();
    }
    unread_packs_.push_back(pack_);
    read_ = pack_state();
    machine_ != nullptr ? hand_over_pack(next) : void(interrupted_ = next);
  });
}

void Recorder::hand_over_pack(const net::Task& next) {
  if (sees_changes_) {
    shadow::PackOrder order{pack_->keys.content, pack_->record, pack_->leaves_out};
    for (const std::shared_ptr<Workspace>& folder : folders_)
      order.folders.push_back(is_kept(*folder) ? folder->tree().root() : "");
    machine_->keep_changes(order, Fd(::fcntl(pack_->file.get(), F_DUPFD_CLOEXEC, 0)));
  } else {
    shadow::set_status(pack_->file, shadow::PackStatus::unseen);
  }
  next();
}

void Recorder::mark(shadow::Mark mark, const net::Task& next) {
  if (machine_ == nullptr || !sees_changes_ || !pack_) return next();
  const int64_t now = std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  bool has_watched = !is_idle();
  for (const std::shared_ptr<Workspace>& folder : folders_) {
    if (has_watched && is_kept(*folder))
      has_watched = folder->catch_up().value_or(false) && folder->blindness().empty();
  }
  OutsideChanges outside = std::exchange(*outside_, {});
  if (has_watched && !outside.has_missed_some) {
    mark.watched_until = now;
    mark.written_by_others.assign(outside.written.begin(), outside.written.end());
  }
  mark.disarmed = std::move(outside.disarmed);
  mark.set_aside = std::move(outside.set_aside);
  mark.room = store_->room_for(*pack_);
  if (mark.next != 0) step_ = mark.next;
  marked_ = pack_state();
  interrupted_ = next;
  machine_->mark(mark, [self = shared_from_this()] {
    if (self->interrupted_) std::exchange(self->interrupted_, nullptr)();
  });
}

// `done` gets what has changed from the record `from` on, unless that is 0.
void Recorder::read(int64_t from, const std::function<void(shadow::Summary)>& done) {
  struct Found {
    shadow::Summary whole;
    std::vector<std::pair<int64_t, shadow::Summary>> steps;
  };
  // Most commands change nothing.
  const shadow::FileState now = pack_state();
  const bool is_as_read = shadow::has_same_stamp(std::exchange(read_, now), now) && now.names > 0;
  const bool has_nothing = history_.steps().empty() && history_.gaps(from).empty();
  if (!pack_ || (is_as_read && (from == 0 || has_nothing) && sees_changes_)) return done({});
  const auto found = std::make_shared<Found>();
  // A running command's outcome will list its changes. Summing them up each second would take quadratic time.
  std::set<int64_t> awaited;
  for (const std::shared_ptr<Run>& run : foreground_) awaited.insert(run->command().decision);
  awaited.erase(from);
  const auto work = [this, from, found, awaited, room = store_->room_for(*pack_)] {
    history_.read_on();
    for (const std::shared_ptr<OpenPack>& pack : unread_packs_)
      history_.add_pack({pack->path, pack->keys, pack->record});
    for (size_t step = unreported_; step < history_.steps().size(); ++step) {
      const int64_t record = history_.steps()[step].record;
      found->steps.emplace_back(
          record, awaited.contains(record) ? shadow::Summary() : shadow::summarize(history_, step, step + 1));
    }
    if (from != 0) found->whole = shadow::summarize(history_, history_.first_step_from(from), SIZE_MAX, room);
  };
  store_->off_loop(work, [this, found, done] {
    unread_packs_.clear();
    report(std::move(found->steps));
    done(std::move(found->whole));
  });
}

void Recorder::report(std::vector<std::pair<int64_t, shadow::Summary>> steps) {
  for (auto& step : steps) {
    if (&step != &steps.front()) {
      ++unreported_;
      reported_.clear();
    }
    shadow::Summary& written = step.second;
    std::erase_if(written.files, [&](const auto& file) { return !reported_.insert(file.path).second; });
    std::erase_if(written.left_out, [&](const auto& folder) { return !reported_.insert(folder + '/').second; });
    const auto is_own = [&](const auto& run) { return run->command().decision == step.first; };
    if (std::ranges::none_of(foreground_, is_own) && !(written.files.empty() && written.left_out.empty()))
      store_->record_written(step.first, written);
  }
}

void Recorder::tick() {
  if (has_ended_ || is_idle()) return;
  ticker_.set(kMarkInterval, [this] {
    if (jobs_.empty() && (!shadow::has_same_stamp(marked_, pack_state()) || !outside_->disarmed.empty()))
      add([this](const net::Task& next) { mark({}, [this, next] { read(0, [next](const auto&) { next(); }); }); });
    tick();
  });
}

void Recorder::begin(const std::shared_ptr<Run>& run, const net::Task& ready) {
  add([this, run, ready](const net::Task& next) {
    const Command& command = run->command();
    const bool was_idle = is_idle();
    const net::Task begun = [this, run, ready, was_idle, next] {
      if (pack_) foreground_.push_back(run);
      if (was_idle) tick();
      ready();
      next();
    };
    shadow::Mark first{command.decision};
    if (was_idle && folders_.front()->is_labelled_file(command.overwrites))
      first.to_be_emptied = folders_.front()->tree().full(command.overwrites);
    renew_pack(command.decision, [this, first, begun] { mark(first, begun); });
  });
}

void Recorder::next_step(int64_t decision, const net::Task& done) {
  add([this, decision, done](const net::Task& next) {
    const net::Task marked = [this, done, next] {
      done();
      read(0, [next](const auto&) { next(); });
    };
    renew_pack(decision, [this, decision, marked] { mark({decision}, marked); });
  });
}

void Recorder::end(const std::shared_ptr<Run>& run, bool any_left, const std::function<void(shadow::Summary)>& done) {
  add([this, run, any_left, done](const net::Task& next) {
    const auto finish = [this, run, any_left, done, next](shadow::Summary changed) {
      std::erase(foreground_, run);
      has_background_ = any_left;
      if (is_idle()) {
        ticker_.cancel();
        history_.forget_changes();
        unreported_ = 0;
        reported_.clear();
      }
      done(std::move(changed));
      next();
    };
    const int64_t own = run ? run->command().decision : 0;
    // What follows is the doing of a command that is still running, or else of what this one has left behind.
    int64_t then = run ? own : step_;
    for (const std::shared_ptr<Run>& other : foreground_) {
      if (other != run && !other->is_done()) then = step_ == own ? other->command().decision : step_;
    }
    mark({then}, [this, own, finish] { read(own, finish); });
  });
}

}  // namespace interlock::sandbox
