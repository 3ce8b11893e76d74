// A daemon that nobody started by hand: `init` and `run` start one, and `serve` ends it.
#pragma once

#include "model/home.h"

namespace interlock::setup {

enum class Started { already, as_service, in_background };

// Returns once a daemon takes calls. It starts none that would serve the home otherwise than its owner has had it
// served.
Result<Started> ensure_daemon(const Home& home);

// Where one that was started in the background writes its messages.
std::string daemon_output(const Home& home);

// Ends this home's daemon, however it was started, and waits for that. Returns whether there was one.
Result<bool> end_daemon(const Home& home);

// For a daemon that is being started by hand, or by systemd: ends one that was started in the background, unless it has
// sandboxes in use.
Result<void> make_way(const Home& home);

}  // namespace interlock::setup
