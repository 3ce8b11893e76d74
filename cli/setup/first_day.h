// The commands with which a person sets Interlock up, and sees how it is doing.
#pragma once

#include "cli/command.h"

namespace interlock::cli {

Commands init_commands();
Commands doctor_commands();
Commands status_commands();

}  // namespace interlock::cli
