// Puts a session's folders in the sandbox's terms.
#pragma once

#include "engine/call/judgement.h"

namespace interlock::engine {

// With the policy's `folders`, and the git folder that a linked worktree or a submodule has elsewhere.
sandbox::WorkspaceSpec workspace_spec(const Context& context, const Caller& caller, const Folders& folders);

}  // namespace interlock::engine
