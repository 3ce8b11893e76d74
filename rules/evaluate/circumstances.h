// What earlier calls, and the person that a call is made for, mean for a rule.
#pragma once

#include "rules/facts/decision.h"
#include "rules/policy/rule.h"

namespace interlock::rules {

// Whether the rule's `after` and `total` hold. Each does if the rule lacks it.
bool is_past_limits(const Rule& rule, const ToolCall& call, const SessionState& session);

// Why those and its `principal` hold, for a reason: ", past 20 calls a minute".
std::string circumstances_of(const Rule& rule, const ToolCall& call, const SessionState& session);

}  // namespace interlock::rules
