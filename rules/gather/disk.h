#pragma once

#include "model/tool_call.h"
#include "rules/facts/facts.h"
#include "rules/policy/policy.h"

namespace interlock::rules {

// Adds to the facts all that the evaluator would otherwise need the disk for: where each path really leads, the other
// names that the policy knows a file by, and the files that matter inside a folder that is used whole.
Result<void> resolve_files(const std::vector<const Rule*>& applicable, Facts& facts);

}  // namespace interlock::rules
