#pragma once

#include "model/tool_call.h"
#include "rules/facts/facts.h"
#include "rules/gather/content.h"
#include "rules/policy/policy.h"

namespace interlock::rules {

// Works out what a call would do. It looks at names and links on the disk, within fixed bounds, and runs nothing.
// Fails if a built-in tool lacks an argument that it needs.
Result<Facts> gather(const Policy& policy, const ToolCall& call, const Places& places, const Scanner& scanner);
// The same, for a caller that has `policy.rules.applicable(call)` already.
Result<Facts> gather(const Policy& policy, const ToolCall& call, const std::vector<const Rule*>& applicable,
                     const Places& places, const Scanner& scanner);

}  // namespace interlock::rules
