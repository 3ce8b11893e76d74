// Each separate ground on which a call is held. A reason names only the first, but a grant must answer for them all, or
// a line that starts with something granted could carry anything after it.
#pragma once

#include <vector>

#include "rules/evaluate/assess.h"

namespace interlock::rules {

// Sorted, each once. `exposure` has the `untrusted` that each part runs under. Pure.
std::vector<Hold> holds_of(const Policy& policy, const std::vector<Assessment>& parts, int data,
                           const std::vector<Score>& exposure);

}  // namespace interlock::rules
