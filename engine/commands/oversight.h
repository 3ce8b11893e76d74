#pragma once

#include <memory>

#include "engine/call/folders.h"
#include "engine/sessions/sessions.h"
#include "sandbox/interface/supervisor.h"

namespace interlock::engine {

class Engine;

// The engine as one session's sandbox sees it. A connection takes the same path as any call.
std::shared_ptr<sandbox::Supervisor> make_oversight(Engine& engine, const Session& session, const Folders& folders);

}  // namespace interlock::engine
