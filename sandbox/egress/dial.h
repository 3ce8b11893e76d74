#pragma once

#include "net/loop/stream.h"
#include "net/socket/tcp.h"
#include "sandbox/interface/supervisor.h"

namespace interlock::sandbox {

struct Dialled {
  std::shared_ptr<net::Stream> stream;  // to be started by whoever gets it; null if there is none
  std::string early;                    // what the far end has sent already
  net::Addresses addresses;             // of `locate`, as is the next
  uint16_t port = 0;
  Traffic::End end = Traffic::End::unreachable;  // why there is none
  std::string problem;

  int status() const { return end == Traffic::End::refused ? 403 : 502; }
};

// Reaches a destination that has been allowed: looks its name up, checks every address, and connects to one of those.
// With `tunnel`, a company proxy is asked for one; without, the stream may lead to that proxy itself. `done` is never
// called from inside this.
[[nodiscard]] net::Pending dial(net::Loop& loop, const Endpoint& to, const ConnectionDecision& decision, bool tunnel,
                                std::function<void(Dialled)> done);

// The same without a company proxy, for a program that will connect by itself. It gives checked addresses, or none.
[[nodiscard]] net::Pending locate(net::Loop& loop, const Endpoint& to, ConnectionDecision decision,
                                  std::function<void(Dialled)> done);

}  // namespace interlock::sandbox
