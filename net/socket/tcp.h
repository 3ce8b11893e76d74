// Looking names up and connecting, as two steps, so that a caller can check the addresses in between.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/os/files.h"
#include "base/reply.h"
#include "base/url/host.h"
#include "net/loop/loop.h"

namespace interlock::net {

// Dropping it cancels the work, and its reply is then never called. The reply may drop it.
using Pending = std::shared_ptr<void>;

using Addresses = std::vector<IpAddress>;

[[nodiscard]] Pending resolve(Loop& loop, const std::string& name, Reply<Addresses> reply);
// Tries each address in turn.
[[nodiscard]] Pending connect_tcp(Loop& loop, Addresses addresses, uint16_t port, Reply<Fd> reply);

// Those of this machine's own interfaces.
Result<Addresses> own_addresses();

}  // namespace interlock::net
