// What the daemon needs of the host before it can serve.
#pragma once

#include <sys/types.h>

#include "model/home.h"

namespace interlock::api {

void prepare_process();
// Makes the home, and refuses one that is not this user's own.
Result<void> prepare_home(const Home& home);
Result<void> protect(const Home& home, mode_t mode);
// Nothing for an empty name.
Result<std::optional<gid_t>> find_group(const std::string& name);
// Without an address, no socket.
Result<Fd> listen_for_metrics(const std::string& address);

}  // namespace interlock::api
