// An agent's own policy, laid over the host's. It cannot loosen: a call is judged by each, and the stricter answer
// stands; of two limits the lower holds; and keys that would change the facts, or concern the whole host, are refused.
#pragma once

#include "rules/policy/policy.h"

namespace interlock::rules {

constexpr size_t kMaxAgentPolicyBytes = 256 << 10;

// The host's own if `text` is empty. An error starts with FILE:LINE:COLUMN.
Result<std::shared_ptr<const Policy>> tighten(std::shared_ptr<const Policy> host, std::string_view text,
                                              std::string_view file = "the agent's policy");
// The `hash` of what that gives.
std::string tightened_hash(const Policy& host, std::string_view text);

}  // namespace interlock::rules
