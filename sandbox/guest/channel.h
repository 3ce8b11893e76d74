// init's line to the daemon, on descriptor 0. When it closes, the sandbox ends.
#pragma once

#include "sandbox/channel/protocol.h"

namespace interlock::sandbox::guest {

constexpr int kChannel = 0;

void send(const Frame& frame);
// Tells the daemon what could not be done, with the text of errno, and ends the sandbox.
[[noreturn]] void fail(const std::string& what);

}  // namespace interlock::sandbox::guest
