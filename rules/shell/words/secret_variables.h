// Credentials that a command takes from the environment. Their values are not on the line, so they are known by name.
#pragma once

#include "rules/facts/facts.h"
#include "rules/shell/words/field.h"

namespace interlock::rules::shell {

// Adds one for each such variable that `field` expands.
void add_secret_variables(const Field& field, std::vector<SecretUse>& secrets);

}  // namespace interlock::rules::shell
