#pragma once

#include "cli/command.h"

namespace interlock::cli {

Commands policy_commands();
Commands preview_commands();
Commands suggest_commands();
Commands replay_commands();

}  // namespace interlock::cli
