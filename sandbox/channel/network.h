// What the daemon's proxy and init's relays say to each other. Each travels as the id of a `Message::network` frame.
#pragma once

#include "sandbox/channel/protocol.h"

namespace interlock::sandbox {

constexpr int kProxyPort = 39128;  // on the sandbox's own loopback

enum class NetworkMessage : uint32_t {
  // From init.
  connect,  // something connected to the proxy's port

  // To init.
  relay,   // answers `connect`, with a socket
  refuse,  // answers `connect`, without
};

inline Frame network_frame(NetworkMessage type, const std::vector<std::string>& fields = {}) {
  return Frame::of(Message::network, static_cast<uint32_t>(type), fields);
}

}  // namespace interlock::sandbox
