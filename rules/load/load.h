// From a policy's text to a Policy.
#pragma once

#include "rules/policy/policy.h"

namespace interlock::rules {

// An error starts with FILE:LINE:COLUMN. A rule that fails one of its own examples is an error too. The files that it
// extends are read from beside `file`.
Result<std::shared_ptr<const Policy>> load_policy(std::string_view text, std::string_view file);
// An `optional` file that is not there gives the default policy.
Result<std::shared_ptr<const Policy>> load_policy_file(const std::string& path, bool optional = false);
// From a policy's `source`, with the packs of its day.
Result<std::shared_ptr<const Policy>> load_recorded_policy(const Json& source);
// The policy as it would be with the tables of `more` added to its file. Nothing is read from the disk.
Result<std::shared_ptr<const Policy>> load_policy_with(const Policy& policy, std::string_view more);

// Fails at the first `matches` that its rule does not match, or `not_matches` that it does.
Result<void> check_examples(const Policy& policy);

}  // namespace interlock::rules
