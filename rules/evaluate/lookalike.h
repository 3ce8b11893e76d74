// What an approver's eye would pass over in an agent's text.
#pragma once

#include "base/json/json.h"
#include "rules/policy/policy.h"

namespace interlock::rules {

// One sentence for each hidden character or deceptive host name in `request`, up to a few. It is a help to the reader,
// and no part of any verdict.
Strings warnings_about(const Policy& policy, const Json& request);

}  // namespace interlock::rules
