#include "sandbox/workspace/agent_steps.h"

#include "base/text/path.h"

namespace interlock::sandbox {

constexpr size_t kMaxWrittenNames = 50'000;

AgentSteps::Written AgentSteps::begin(Step step) {
  Written last;
  for (const auto& [command, name] : written_) {
    const auto known = labels_.find(command);
    if (known == labels_.end() || !known->second.any()) continue;
    last.labels.add(known->second);
    last.names.push_back(name);
  }
  if (written_.size() >= kMaxWrittenNames) {
    last.names.clear();
    for (const auto& [command, labels] : labels_) last.labels.add(labels);
  }
  written_.clear();
  std::erase_if(labels_, [this](const auto& one) { return has_ended(one.first); });
  step_ = std::move(step);
  labels_[command_] = step_.labels;
  return last;
}

void AgentSteps::writing(uint32_t command, std::string_view name) {
  if (written_.size() < kMaxWrittenNames) written_.emplace(command, name);
}

std::optional<uint32_t> AgentSteps::forked(uint32_t command) {
  if (const auto known = processes_.find(command); known != processes_.end()) ++known->second;
  if (command != command_ || step_.decision == 0) return {};
  processes_[next_] = 1;
  labels_[next_] = step_.labels;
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
  for (const uint32_t command : by) {
    if (command != command_) labels_[command].add(labels);
  }
}

bool AgentSteps::excuses(const std::string& path, const Commands& readers) {
  const bool is_its_own = step_.decision == 0 || (readers == Commands{command_} && !step_.reads_history);
  if (!is_its_own || !is_within(path, agent_->profile.folder)) return false;
  excused_.insert(path);
  return true;
}

}  // namespace interlock::sandbox
