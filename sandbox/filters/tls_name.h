// Reads the server name from the start of a tunnel, so that a tunnel to one name cannot ask a shared server for
// another. Pure.
#pragma once

#include <string>
#include <string_view>

namespace interlock::sandbox {

struct TunnelStart {
  enum class Kind {
    incomplete,  // more bytes are needed to tell
    not_tls,
    malformed,  // it starts as TLS does, and is no ClientHello with at most one name
    hello,
  };
  Kind kind = Kind::incomplete;
  std::string name;  // empty if a hello gives none
};

// `bytes` are all that the client has sent so far.
TunnelStart read_tunnel_start(std::string_view bytes);

}  // namespace interlock::sandbox
