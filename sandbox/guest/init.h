#pragma once

namespace interlock::sandbox::guest {

// Starts commands, watches private files and relays connections, until the daemon closes descriptor 0.
[[noreturn]] void run_init(int scratch_mb);

}  // namespace interlock::sandbox::guest
