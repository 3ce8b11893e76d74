// An agent's own policy, laid over the host's. It cannot loosen: a call is judged by each, and the stricter answer
// stands; of two limits the lower holds; and keys that would change the facts, or concern the whole host, are refused.
#pragma once

#include <memory>
#include <string_view>

#include "rules/facts/decision.h"
#include "rules/facts/facts.h"
#include "rules/policy/policy.h"

namespace interlock::rules {

// What the ids of an agent's own rules start with.
constexpr std::string_view kAgentRulePrefix = "agent:";
constexpr size_t kMaxAgentPolicyBytes = 256 << 10;

// The host's own if `text` is empty. An error starts with FILE:LINE:COLUMN.
Result<std::shared_ptr<const Policy>> tighten(std::shared_ptr<const Policy> host, std::string_view text,
                                              std::string_view file = "the agent's policy");
// The `hash` of what that gives.
std::string tightened_hash(const Policy& host, std::string_view text);

// What `evaluate` does with a policy that has layers. Pure.
Decision evaluate_layers(const Policy& policy, const ToolCall& call, const Facts& facts, const SessionState& session);

}  // namespace interlock::rules
