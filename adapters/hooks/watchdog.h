// Most hosts run the call if its hook crashes or takes too long. All of them block it on exit code 2 with a reason, so
// that is how every failure ends.
#pragma once

#include "base/time/time.h"

namespace interlock::hooks {

constexpr int kBlock = 2;

// From now on, a signal that would end the process blocks the call instead.
void block_on_signals();
// Blocks the call after `time`, wherever the process is by then. It replaces any earlier deadline. `reason` must last.
void block_after(Millis time, const char* reason);
// Prints the reason, and returns the exit code.
int block(std::string_view reason);

}  // namespace interlock::hooks
