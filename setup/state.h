// What `status` shows and `doctor` starts from.
#pragma once

#include "base/json/json.h"
#include "model/home.h"

namespace interlock::setup {

// One call, which gives up on a daemon that hangs.
Result<Json> call_with_timeout(const std::string& socket, std::string_view method, Json params = Json::object());

// From the daemon, or from the home's files if it does not say. `daemon` is "running", "absent", "silent" if it takes
// connections and does not answer, or "closed" if it serves this user's agents and the user is no operator.
Json read_state(const Home& home);

constexpr std::string_view kSystemHome = "/var/lib/interlock";

// The shell line that starts a daemon for this home.
std::string start_command(const Home& home);

}  // namespace interlock::setup
