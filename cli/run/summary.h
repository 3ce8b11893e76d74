// What `run` tells of a command, beside the command's own output. None of it is printable yet.
#pragma once

#include "cli/print.h"

namespace interlock::cli {

// Of a `held` notification: a connection or an agent's tool call that is held or denied.
std::string hold_notice(const Json& hold);

// Of a confined agent that has ended: what it changed, what it reached and what it was refused.
Strings exit_summary(const Json& result, const std::string& session);

}  // namespace interlock::cli
