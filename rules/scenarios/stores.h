#pragma once

#include "rules/facts/decision.h"
#include "rules/policy/policy.h"

namespace interlock::rules {

// The labels that the sessions of a simulation have left in stores.
class Stores {
 public:
  // Sets what `state` has recalled for these rules.
  void tell(const std::vector<const Rule*>& rules, const ToolCall& call, SessionState& state) const;
  // `counted` are the ids of the rules that a call which has gone ahead counts towards.
  void add(const Policy& policy, const Strings& counted, const ToolCall& call, const Labels& labels);
  void add(const std::string& store, const std::string& owner, const Strings& keys, const Labels& labels);
  void clear(const std::string& store) { stores_.erase(store); }

 private:
  using Slots = std::map<std::pair<std::string, std::string>, Labels>;  // by the agent that owns it, if any, and name

  std::map<std::string, Slots> stores_;
};

}  // namespace interlock::rules
