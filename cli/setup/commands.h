#pragma once

#include "cli/command.h"

namespace interlock::cli {

Commands doctor_commands();
Commands init_commands();
Commands monitor_commands();
Commands notify_commands();
Commands status_commands();

}  // namespace interlock::cli
