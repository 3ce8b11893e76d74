#pragma once

#include "rules/policy/rule.h"

namespace interlock::rules {

// A policy's rules in their order, indexed by tool and argument, so that a call costs about the same under a thousand
// as under ten. It cannot be changed, so the index is never stale.
class RuleSet {
 public:
  RuleSet() = default;
  explicit RuleSet(std::vector<Rule> rules);

  auto begin() const { return rules_.begin(); }
  auto end() const { return rules_.end(); }
  size_t size() const { return rules_.size(); }

  // Those for which `may_apply` holds, in order.
  std::vector<const Rule*> applicable(const ToolCall& call) const;

 private:
  using Numbers = std::vector<uint32_t>;

  // Rules that cannot apply unless a pattern of theirs matches, one rule for each pattern.
  struct Gate {
    RegexSet patterns;
    Numbers rules;

    void admit(const Strings& texts, Numbers& admitted) const;
  };

  std::vector<Rule> rules_;
  Numbers ungated_;
  Gate by_tool_;
  std::map<std::string, Gate> by_argument_;
};

}  // namespace interlock::rules
