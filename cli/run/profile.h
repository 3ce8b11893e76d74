#pragma once

#include "cli/command.h"

namespace interlock::cli {

// If the program that `params` would run is a known agent, adds its `profile`, and gives it a session of its own.
Result<void> add_profile(const Invocation& given, Json& params);

}  // namespace interlock::cli
