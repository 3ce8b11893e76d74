// From a policy's text to a Policy.
#pragma once

#include "rules/policy/policy.h"

namespace interlock::rules {

// An error starts with FILE:LINE:COLUMN. A rule that fails one of its own examples is an error too.
Result<std::shared_ptr<const Policy>> load_policy(std::string_view text, std::string_view file);
// An `optional` file that is not there gives the default policy.
Result<std::shared_ptr<const Policy>> load_policy_file(const std::string& path, bool optional = false);
// From a policy's `source`, with the packs of its day.
Result<std::shared_ptr<const Policy>> load_recorded_policy(const Json& source);

// Fails at the first `matches` that its rule does not match, or `not_matches` that it does.
Result<void> check_examples(const Policy& policy);

}  // namespace interlock::rules
