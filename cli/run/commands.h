#pragma once

#include "cli/command.h"

namespace interlock::cli {

Commands fleet_commands();
Commands hook_commands();
Commands mcp_commands();
Commands run_commands();
Commands serve_commands();

}  // namespace interlock::cli
