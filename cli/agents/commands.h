#pragma once

#include "cli/command.h"

namespace interlock::cli {

Commands agent_commands();
Commands image_commands();
Commands secret_commands();
Commands session_commands();
Commands storage_commands();

}  // namespace interlock::cli
