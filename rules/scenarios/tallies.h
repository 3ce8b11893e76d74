#pragma once

#include <deque>

#include "rules/facts/decision.h"
#include "rules/policy/policy.h"

namespace interlock::rules {

// The calls of a simulation that count towards each rule's `after` and `total`.
class Tallies {
 public:
  // Sets the counts and totals of `state` for these rules.
  void tell(const std::vector<const Rule*>& rules, const std::string& session, const ToolCall& call, Millis now,
            SessionState& state);
  // `counted` are the ids of the rules that a call which has gone ahead counts towards.
  void add(const Policy& policy, const Strings& counted, const std::string& session, const ToolCall& call, Millis now);

 private:
  struct Series {
    std::deque<std::pair<Millis, Amount>> calls;
    Amount sum;
  };

  // Less what has left the window. `sum` is empty for `after`.
  Series& series(const Rule& rule, Window per, std::string_view sum, const std::string& session, const ToolCall& call,
                 Millis now);

  std::map<Strings, Series> series_;  // by rule, session or agent, and sum
};

}  // namespace interlock::rules
