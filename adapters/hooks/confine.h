// Sending a host's shell command to the sandbox, by having the host run `interlock run` in its place.
#pragma once

#include "adapters/hooks/session_store.h"
#include "adapters/hooks/tools.h"

namespace interlock::hooks {

// The start of the command that runs a line in this session's sandbox.
std::string sandbox_prefix(const Options& options, const SessionState& state);

// The whole line. The agent's text is one quoted word of it, so the host's own shell runs none of that. Its
// commands are there a second time, where that shell never comes, for the host to apply the user's own rules to.
Result<std::string> confined_line(const std::string& prefix, const Event& event, const Call& call,
                                  const SessionState& state);

}  // namespace interlock::hooks
