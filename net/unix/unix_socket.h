// Unix stream sockets. A path may be of any length, although the kernel's addresses hold only 107 bytes.
#pragma once

#include "base/os/files.h"

namespace interlock::net {

// A blocking socket.
Result<Fd> connect_unix(const std::string& path);
Result<void> bind_unix(const Fd& socket, const std::string& path);
Result<std::pair<Fd, Fd>> socket_pair();

}  // namespace interlock::net
