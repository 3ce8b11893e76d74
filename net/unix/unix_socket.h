// Unix stream sockets. A path may be of any length, although the kernel's addresses hold only 107 bytes.
#pragma once

#include <sys/types.h>

#include "base/os/files.h"

namespace interlock::net {

// A blocking socket.
Result<Fd> connect_unix(const std::string& path);
// Replaces whatever is at `path`, so the caller must hold the folder's lock. Only the owner and `group` can connect.
Result<Fd> listen_unix(const std::string& path, std::optional<gid_t> group);
Result<std::pair<Fd, Fd>> socket_pair();

}  // namespace interlock::net
