// Has gVisor's network stack lead connections to the proxy's port. This is no guard: the stack has no way out, so a
// connection that is not led there goes nowhere. Addresses are in host order. A failure sets errno.
#pragma once

#include <netinet/in.h>

#include <cstdint>
#include <optional>
#include <span>

namespace interlock::sandbox::guest {

constexpr uint32_t kResolverAddress = 0x7f000035;  // 127.0.0.53
// 198.18.0.2. A port of the host's hides that of the sandbox's own loopback, and this address still leads to the
// latter.
constexpr uint32_t kOwnLoopback = 0xc6120002;

// Sends every IPv4 address over the loopback device.
bool route_everything();
// Redirects TCP for any address but loopback's, and for these ports of 127.0.0.1: for as many of the first as gVisor
// has room. `own_port` is the one that kOwnLoopback serves, or 0. `raw` is a raw IPv4 socket. Connections that have
// begun keep their course.
bool redirect(int raw, std::span<const uint16_t> host_ports, uint16_t own_port);
// Where an accepted connection was meant to go.
std::optional<sockaddr_in> intended_for(int socket);

}  // namespace interlock::sandbox::guest
