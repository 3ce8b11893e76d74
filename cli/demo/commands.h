#pragma once

#include "cli/command.h"

namespace interlock::cli {

Commands demo_commands();

}  // namespace interlock::cli
