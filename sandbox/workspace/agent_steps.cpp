#include "sandbox/workspace/agent_steps.h"

#include "base/text/path.h"

namespace interlock::sandbox {

Labels AgentSteps::begin(Step step) {
  const Labels last = step_.decision == 0 ? Labels() : brought_;
  step_ = std::move(step);
  brought_ = step_.labels;
  return last;
}

std::optional<uint32_t> AgentSteps::forked(uint32_t command) {
  if (const auto known = processes_.find(command); known != processes_.end()) ++known->second;
  if (command != command_ || step_.decision == 0) return {};
  processes_[next_] = 1;
  return next_++;
}

bool AgentSteps::exited(uint32_t command) {
  const auto known = processes_.find(command);
  if (known == processes_.end() || --known->second > 0) return false;
  processes_.erase(known);
  return ended_.insert(command).second;
}

Commands AgentSteps::take_all() {
  for (const auto& [command, count] : std::exchange(processes_, {})) ended_.insert(command);
  return take_ended();
}

// The agent's own files in scratch space have nothing of what it reads for the model.
void AgentSteps::take_in(Labels labels, const Commands& by) {
  taken_.add(labels);
  if (by != Commands{command_}) brought_.add(labels);
}

bool AgentSteps::excuses(const std::string& path, const Commands& readers) {
  const bool is_its_own = step_.decision == 0 || (readers == Commands{command_} && !step_.reads_history);
  if (!is_its_own || !is_within(path, agent_->profile.folder)) return false;
  excused_.insert(path);
  return true;
}

}  // namespace interlock::sandbox
