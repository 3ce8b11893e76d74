// The user's settings that say where packages come from and which version of a tool to use, without their tokens.
#pragma once

#include "engine/tools/toolchains.h"

namespace interlock::engine {

// Call it with the user's rights. Each file is a copy in scratch space with a link to it, so that none goes stale in a
// lasting home.
sandbox::Environment find_mirrors(Disk& disk, const ToolQuery& query);

}  // namespace interlock::engine
