#pragma once

#include "rules/evaluate/evaluate.h"

namespace interlock::rules {

// What `evaluate` does with a policy that has layers. Pure.
Decision evaluate_layers(const Policy& policy, const ToolCall& call, const Facts& facts, const SessionState& session);

}  // namespace interlock::rules
