#pragma once

#include <memory>
#include <optional>

#include "sandbox/interface/confined_agent.h"
#include "sandbox/workspace/openers.h"

namespace interlock::sandbox {

// Divides a confined agent's long life into short commands, so that what one tool call has read does not label what the
// next one writes. The processes that were started before its first tool call are the agent itself, and begin afresh at
// each step. Whatever they start later is a command of its own, with all its descendants. Pure.
class AgentSteps {
 public:
  AgentSteps(uint32_t command, std::shared_ptr<const ConfinedAgent> agent)
      : command_(command), agent_(std::move(agent)) {}

  uint32_t command() const { return command_; }
  Labels session_labels() const { return Labels(agent_->labels).add(taken_); }
  // Its `decision` is 0 before the first.
  const Step& step() const { return step_; }
  // What labelled commands have written in the last step, by the last part of each name. It is for scratch space, where
  // no change is seen from outside.
  struct Written {
    Labels labels;
    Strings names;  // none if they are too many to list
  };
  Written begin(Step step);
  void writing(uint32_t command, std::string_view name);

  // Each takes the command that the parent, or the process, belongs to. The first returns the child's, if that is new.
  std::optional<uint32_t> forked(uint32_t command);
  // Returns whether that was the last process of one of these commands.
  bool exited(uint32_t command);
  bool has_ended(uint32_t command) const { return command >= kFirstSplit && !processes_.contains(command); }
  Commands take_ended() { return std::exchange(ended_, {}); }
  Commands take_all();

  // `by` is not empty.
  void take_in(Labels labels, const Commands& by);
  // An agent reads its history at each start and each prompt, which shows the model nothing. What it resumes brings its
  // labels through the hook.
  bool excuses(const std::string& path, const Commands& readers);
  // Whether the last open of this path was excused, and so is not on record.
  bool take_excuse(const std::string& path) { return excused_.erase(path) > 0; }

 private:
  static constexpr uint32_t kFirstSplit = 1 << 30;

  uint32_t command_;
  std::shared_ptr<const ConfinedAgent> agent_;
  Step step_;
  Labels taken_;  // by all, so far
  std::map<uint32_t, Labels> labels_;
  std::set<std::pair<uint32_t, std::string>> written_;  // in this step
  uint32_t next_ = kFirstSplit;
  std::map<uint32_t, int> processes_;  // how many each command has
  Commands ended_;
  std::set<std::string> excused_;
};

}  // namespace interlock::sandbox
