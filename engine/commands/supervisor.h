// The engine as one session's sandbox sees it. A connection takes the same path as any call.
#pragma once

#include "engine/call/judge.h"
#include "engine/commands/running.h"
#include "engine/consent/waiters.h"

namespace interlock::engine {

// What a command needs while it runs.
struct CommandServices {
  LoopState& state;
  Journal& journal;
  sandbox::Pool& pool;
  Waiters& waiters;
  Judge& judge;
  RunningCommands& running;
};

std::shared_ptr<sandbox::Supervisor> make_supervisor(const CommandServices& services, const Session& session,
                                                     const Folders& folders);

}  // namespace interlock::engine
