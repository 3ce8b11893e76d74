#include "rules/policy/rule_set.h"

#include "rules/arguments/arguments.h"
#include "rules/policy/match.h"

namespace interlock::rules {
namespace {

// Text can be made up that costs a set far more for each byte than it costs its patterns one by one.
constexpr size_t kMaxGatedBytes = 16 << 10;

// Case is left to `may_apply`, which heeds it for some tools.
std::string pattern_of_tools(const Strings& tools) {
  Strings choices;
  for (const std::string& tool : tools) {
    Strings pieces;
    for (const std::string_view piece : split(tool, '*')) pieces.push_back(Regex::quote(lower(piece)));
    choices.push_back(join(pieces, "\\C*"));
  }
  return fmt::format("^(?:{})$", join(choices, "|"));
}

}  // namespace

RuleSet::RuleSet(std::vector<Rule> rules) : rules_(std::move(rules)) {
  Strings tools;
  std::map<std::string, Strings> arguments;
  for (uint32_t number = 0; number < rules_.size(); ++number) {
    const Rule& rule = rules_[number];
    if (!rule.args.empty()) {
      arguments[rule.args[0].name].push_back(rule.args[0].anywhere.pattern());
      by_argument_[rule.args[0].name].rules.push_back(number);
    } else if (!rule.tools.empty()) {
      tools.push_back(pattern_of_tools(rule.tools));
      by_tool_.rules.push_back(number);
    } else {
      ungated_.push_back(number);
    }
  }
  by_tool_.patterns = RegexSet(tools);
  for (auto& [name, gate] : by_argument_) gate.patterns = RegexSet(arguments[name]);
}

void RuleSet::Gate::admit(const Strings& texts, Numbers& admitted) const {
  size_t bytes = 0;
  for (const std::string& text : texts) {
    bytes += text.size() + 1;
    const std::optional<std::vector<int>> matched = bytes > kMaxGatedBytes ? std::nullopt : patterns.matching(text);
    if (!matched) return append(admitted, rules);
    for (const int pattern : *matched) admitted.push_back(rules[pattern]);
  }
}

std::vector<const Rule*> RuleSet::applicable(const ToolCall& call) const {
  Numbers numbers = ungated_;
  by_tool_.admit({lower(call.tool)}, numbers);
  if (is_push(call)) by_tool_.admit({std::string(kShellTool)}, numbers);
  for (const auto& [name, gate] : by_argument_) gate.admit(argument_values(call.args, name), numbers);
  sort_unique(numbers);
  std::vector<const Rule*> applicable;
  applicable.reserve(numbers.size());
  for (const uint32_t number : numbers) {
    if (may_apply(rules_[number], call)) applicable.push_back(&rules_[number]);
  }
  return applicable;
}

}  // namespace interlock::rules
