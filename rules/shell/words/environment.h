// Environment variables that change what a program does.
#pragma once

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

}  // namespace interlock::rules::shell
