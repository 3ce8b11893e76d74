// Gives a confined agent its program, its settings and a history of its own. For the loop's thread.
#pragma once

#include "engine/call/judgement.h"
#include "engine/tools/lasting_homes.h"

namespace interlock::engine {

// It does nothing for a command that is no agent.
Result<void> add_agent(sandbox::Command& command, sandbox::WorkspaceSpec& workspace, LastingHomes& homes,
                       const Context& context, const Call& call, const Judgement& judgement);

}  // namespace interlock::engine
