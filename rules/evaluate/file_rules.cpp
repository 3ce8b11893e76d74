#include "rules/evaluate/file_rules.h"

#include "base/text/path.h"
#include "rules/gather/content.h"

namespace interlock::rules {

constexpr std::string_view kAgentSettingsRule = "default:hook-settings";

FileRules::FileRules(std::shared_ptr<const Policy> policy, const std::string& agent, Places places)
    : policy_(std::move(policy)), facts_{std::move(places)} {
  for (const Rule* rule : policy_->rules.applicable({agent, std::string(kShellTool), Json::object(), true})) {
    if (!rule->commands.empty() || !rule->does.empty() || rule->destinations.given || !rule->deletes.empty() ||
        rule->is_circumstantial() || rule->reads.empty() == rule->writes.empty()) {
      continue;
    }
    (rule->writes.empty() ? on_reads_ : on_writes_).push_back(rule);
  }
  const int level = about("any file at all").data;
  if (level < policy_->ask_at) ordinary_data_ = level;
}

FileRules::Answer FileRules::about(const std::string& path) const {
  const FileUse file{.path = join_path(facts_.places.workspace, path)};
  const auto is_in = [&](const PathSet& set) { return !set.empty() && set.may_touch(file, facts_, false); };
  const auto forbids = [&](const Rule& rule) {
    return rule.verdict == Verdict::deny && (!policy_->watch || rule.always);
  };
  Answer answer{.hidden = is_in(policy_->hidden), .read_only = is_in(policy_->read_only)};
  for (const Rule* rule : on_reads_) {
    if (!is_in(rule->reads)) continue;
    if (rule->scores.data > ordinary_data_) answer.data = std::max(answer.data, rule->scores.data);
    answer.untrusted = std::max(answer.untrusted, rule->scores.untrusted);
    answer.hidden = answer.hidden || forbids(*rule);
  }
  for (const Rule* rule : on_writes_) {
    if (!is_in(rule->writes)) continue;
    if (forbids(*rule)) (rule->id == kAgentSettingsRule ? answer.is_agent_setting : answer.read_only) = true;
    answer.runs_later = answer.runs_later || rule->scores.impact >= policy_->ask_at;
  }
  answer.is_agent_setting = answer.is_agent_setting && !answer.read_only;
  return answer;
}

std::optional<int> FileRules::data_if_development(const std::string& path) const {
  const FileUse file{.path = join_path(facts_.places.workspace, path)};
  bool is_credentials = false;
  int left = 0;
  for (const Rule* rule : on_reads_) {
    const int data = rule->scores.data;
    if (data <= ordinary_data_ || !rule->reads.may_touch(file, facts_, false)) continue;
    if (data >= kCredentialLevel && !rule->takes_answers()) return {};
    is_credentials = is_credentials || data >= kCredentialLevel;
    if (data < kCredentialLevel) left = std::max(left, data);
  }
  return is_credentials ? std::optional(left) : std::nullopt;
}

int FileRules::highest_data() const {
  int highest = kCredentialLevel;
  for (const Rule* rule : on_reads_) highest = std::max(highest, rule->scores.data);
  return highest;
}

}  // namespace interlock::rules
