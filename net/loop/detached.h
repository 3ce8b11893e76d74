#pragma once

#include "net/loop/loop.h"

namespace interlock::net {

// Does work that may block, as on a hung disk, on a thread that nobody waits for. So `work` must own all that it uses.
void run_detached(Loop& loop, std::function<Result<void>()> work, Reply<void> done);

}  // namespace interlock::net
