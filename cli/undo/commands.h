#pragma once

#include "cli/command.h"

namespace interlock::cli {

Commands undo_commands();

}  // namespace interlock::cli
