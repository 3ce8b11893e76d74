// Listening and connecting over TCP. Looking a name up is a step of its own, so that a caller can check the addresses
// in between.
#pragma once

#include "base/url/host.h"
#include "net/loop/loop.h"

namespace interlock::net {

using Addresses = std::vector<IpAddress>;

[[nodiscard]] Pending resolve(Loop& loop, const std::string& name, Reply<Addresses> reply);
// Tries each address in turn.
[[nodiscard]] Pending connect_tcp(Loop& loop, Addresses addresses, uint16_t port, Reply<Fd> reply);

// Those of this machine's own interfaces.
Result<Addresses> own_addresses();

struct ListeningSocket {
  Fd socket;
  Endpoint endpoint;  // an address, and the port that was given or picked
};

Result<ListeningSocket> listen_tcp(const Endpoint& endpoint);
// The one that systemd has passed to this process, as sd_listen_fds(3) describes. Call it before any child is started.
Result<std::optional<ListeningSocket>> inherited_socket();

}  // namespace interlock::net
