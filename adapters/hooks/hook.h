// `interlock hook`: reads one event from a coding agent, asks the daemon, and answers in the agent's own form.
#pragma once

#include "base/text/text.h"

namespace interlock::hooks {

// Returns the exit code, which is 2 for every failure. `words` are the program's arguments without "hook", and
// `usual_home` is Interlock's home if they name none.
int run(const Strings& words, const std::string& usual_home);

}  // namespace interlock::hooks
