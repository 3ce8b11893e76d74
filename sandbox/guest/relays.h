#pragma once

#include <deque>
#include <functional>
#include <list>

#include "sandbox/channel/network.h"
#include "sandbox/guest/flow.h"

namespace interlock::sandbox::guest {

// Listens on the proxy's port, and joins each connection to a socket that the daemon hands in for it. It understands
// nothing of what passes: the daemon does all the judging.
class Relays {
 public:
  Relays();

  void want(Poll& poll, bool may_send) const;
  void read(const Poll& poll);
  void write(bool may_send);

  // `take_socket` gives the one that came with the frame.
  void handle(const Frame& frame, const std::function<Descriptor()>& take_socket);

 private:
  // The daemon answers in the order that it was asked. No descriptor means a refusal.
  void answer(Descriptor daemon);

  struct Relay {
    Descriptor command;
    Descriptor daemon;
    Flow outward;
    Flow inward;
    bool told_daemon = false;  // that the command has finished sending
    bool told_command = false;
  };

  Descriptor listener_;
  std::deque<Descriptor> waiting_;
  std::list<Relay> relays_;
};

}  // namespace interlock::sandbox::guest
