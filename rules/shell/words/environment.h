// Environment variables that matter: those that change what a program does, and those that hold a credential.
#pragma once

#include "rules/facts/facts.h"
#include "rules/shell/words/field.h"

namespace interlock::rules::shell {

enum class Influence {
  none,
  alters,  // it chooses which code is loaded, or which configuration
  helper,  // it holds a command that programs run: PAGER, GIT_SSH_COMMAND
  relay,   // it holds the address of a proxy, mirror or server
};

Influence influence_of(std::string_view variable);
// A pager or an editor that only turns the feature off.
bool is_idle_helper(const Field& command);

// Adds one for each credential that `field` takes from the environment. Their values are not on the line, so they are
// known by name.
void add_secret_variables(const Field& field, std::vector<SecretUse>& secrets);

}  // namespace interlock::rules::shell
