#pragma once

#include "cli/command.h"

namespace interlock::cli {

Commands approval_commands();
Commands approver_commands();
Commands console_commands();

}  // namespace interlock::cli
