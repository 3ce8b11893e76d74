// A confined agent's steps, and the commands that it starts in them.
#include "sandbox/workspace/tracker.h"

namespace interlock::sandbox {

// Init's report of an open can come after the end of the process that made it.
constexpr Millis kRetirementDelay = kSecond;

// This and the next are called from inside `drain`.
void Tracker::forked(pid_t parent, pid_t child) {
  openers_.forked(parent, child);
  const std::optional<uint32_t> id = agent_ ? agent_->forked(openers_.command_of_process(child)) : std::nullopt;
  if (!id) return;
  openers_.split_off(child, *id);
  running_.insert(*id);
  // We hear of a fork a little late, but never of one from before the step. What the hook wrote then is not its doing.
  const int64_t began = std::max(step_began_, file_clock() - kNanosPerSecond / 10);
  for (MountedFolder& folder : folders_) {
    folder.writes.begin(*id, began);
    folder.writes.take_in(agent_->step().labels, {*id});
  }
}

void Tracker::ended(pid_t process) {
  const bool was_last = agent_ && agent_->exited(openers_.command_of_process(process));
  openers_.exited(process);
  if (!was_last || std::exchange(retirement_due_, true)) return;
  retirer_.set(kRetirementDelay, [this] {
    retirement_due_ = false;
    if (agent_) when_labelled(false, [this, ended = agent_->take_ended()] { retire(ended); });
  });
}

// An agent's own notes and caches have nothing of what it reads for the model, and its commands open them all day.
void Tracker::spread(Labels labels, const Commands& by) {
  Commands others = by.empty() ? running_ : by;
  if (agent_) agent_->take_in(labels, others);
  if (agent_) others.erase(agent_->command());
  for (MountedFolder& folder : folders_) {
    const bool is_agents_own = agent_ && folder.followed().spec().kind == WorkspaceSpec::Kind::cache;
    if (!is_agents_own || !others.empty()) folder.writes.take_in(labels, is_agents_own ? others : by);
  }
}

void Tracker::next_step(const Step& step, const net::Task& done) {
  const int64_t now = file_clock();
  drain();
  if (!agent_) return done();
  step_began_ = now;
  const auto begin = [this, step, done, ended = agent_->take_ended()] {
    retire(ended);
    if (!agent_ || !links_) return done();
    const uint32_t id = agent_->command();
    retire({id});
    running_.insert(id);
    for (MountedFolder& folder : folders_) {
      folder.writes.begin(id, file_clock());
      folder.writes.take_in(step.labels, {id});
    }
    if (const auto own = foreground_.find(id); own != foreground_.end()) {
      own->second.announced = step.announced;
      own->second.sets_up_git = step.sets_up_git;
    }
    auto [labels, fields] = agent_->begin(step);
    fields.insert(fields.begin(), {std::to_string(labels.data), std::to_string(labels.untrusted)});
    links_->send(Frame::of(Message::step, id, fields));
    exposed_ = {};
    assume(unwatched_, std::string(kTooManyPrivate));
    for (MountedFolder& folder : folders_) folder.blinded();
    prepare(0, done);
  };
  when_labelled(false, begin);
}

}  // namespace interlock::sandbox
