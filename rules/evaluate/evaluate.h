#pragma once

#include "model/tool_call.h"
#include "rules/facts/decision.h"
#include "rules/facts/facts.h"
#include "rules/gather/targets.h"
#include "rules/policy/policy.h"

namespace interlock::rules {

// The decision. It does no I/O and reads no clock, so whoever has these four inputs gets the same answer.
Decision evaluate(const Policy& policy, const ToolCall& call, const Facts& facts, const SessionState& session);
// The same, for a caller that has `applicable_to(policy, call)` already.
Decision evaluate(const Policy& policy, const ToolCall& call, const Applicable& applicable, const Facts& facts,
                  const SessionState& session);

// What those do once it is settled which of the session's answers count.
Decision evaluate_rules(const Policy& policy, const ToolCall& call, const Applicable& applicable, const Facts& facts,
                        const SessionState& session);
// What that does with a policy that has layers.
Decision evaluate_layers(const Policy& policy, const ToolCall& call, const Facts& facts, const SessionState& session);

}  // namespace interlock::rules
