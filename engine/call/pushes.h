// Joins a push or an upload, as the proxy saw it, to the command line that asked for it.
#pragma once

#include "engine/call/call.h"
#include "engine/state/store.h"

namespace interlock::engine {

// `call` lists under `begun` the decisions on the running commands and on the push's own earlier steps. The result
// keeps those that are part of this push, each with the session's `untrusted` as it would be without them. It is
// covered by a command that a person approved, if that command's line says all that the push does.
Result<Call> with_its_line(Store& store, Call call);

}  // namespace interlock::engine
