#pragma once

#include "base/result.h"
#include "rules/policy/policy.h"

namespace interlock::rules {

// Folders that exist on no machine, so that an example or a scenario gives the same result on all.
Places example_places();

// Fails at the first `matches` that its rule does not match, or `not_matches` that it does.
Result<void> check_examples(const Policy& policy);

}  // namespace interlock::rules
