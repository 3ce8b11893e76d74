#pragma once

#include "base/result.h"
#include "rules/policy/policy.h"
#include "rules/toml/document.h"

namespace interlock::rules {

// Reads all of a policy but its packs, rules and programs.
Result<void> read_settings(const Node& document, Policy& policy);
// Those of them that an agent's own policy may have too.
Result<void> read_tightenable_settings(const Node& document, Policy& policy);

}  // namespace interlock::rules
