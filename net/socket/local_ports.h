// Which TCP ports of this machine have a server.
#pragma once

#include <set>

#include "base/os/files.h"

namespace interlock::net {

// Those that can be reached at 127.0.0.1 or ::1, without this process's own.
std::set<uint16_t> loopback_servers();

// Remembers a listening socket of this process for as long as it stays open.
void note_own_server(const Fd& socket);
bool is_own_server(uint16_t port);

}  // namespace interlock::net
