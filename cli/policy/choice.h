// Which policy a command that needs no daemon judges by.
#pragma once

#include "cli/command.h"
#include "rules/facts/facts.h"
#include "rules/policy/policy.h"

namespace interlock::cli {

using PolicyPtr = std::shared_ptr<const rules::Policy>;

Parameter policy_option();
// The one named, else the running daemon's, else the one that a daemon would start with.
Result<PolicyPtr> chosen_policy(const Invocation& given, std::string& file);
// The places that do not depend on where a call is made.
rules::Places own_places(const Invocation& given, const std::string& policy_file);

}  // namespace interlock::cli
