#pragma once

#include "cli/command.h"

namespace interlock::cli {

Command timeline_command();

}  // namespace interlock::cli
