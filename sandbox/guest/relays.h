#pragma once

#include <deque>
#include <functional>
#include <list>

#include "sandbox/channel/network.h"
#include "sandbox/guest/flow.h"
#include "sandbox/guest/network/names.h"

namespace interlock::sandbox::guest {

// Takes every connection that is not for a server inside, and joins it to a socket that the daemon hands in for it. It
// understands nothing of what passes: the daemon does all the judging.
class Relays {
 public:
  Relays();

  void want(Poll& poll, bool may_send) const;
  void read(const Poll& poll);
  void write(bool may_send);

  // `take_socket` gives the one that came with the frame.
  void handle(const Frame& frame, const std::function<Descriptor()>& take_socket);

 private:
  struct Relay {
    Descriptor command;
    Descriptor daemon;  // or another command
    Flow outward;
    Flow inward;
    bool told_daemon = false;  // that the command has finished sending
    bool told_command = false;
  };

  // A client that waits to hear whether the sandbox has a server on a port.
  struct Knock {
    enum class Next { ask_host, try_ipv6, give_up };
    Descriptor client;
    uint16_t port = 0;
    Next if_none = Next::give_up;
    Descriptor server;
  };

  void accept();
  void listen_for_hook(const std::string& folder);
  void answer_query();
  void set_redirections() const;
  void ask_daemon(Descriptor client, NetworkMessage type, const std::vector<std::string>& fields);
  // The daemon answers in the order that it was asked. No descriptor means a refusal.
  void answer(Descriptor daemon);
  void begin(Knock knock);
  void settle(Knock knock, bool is_answered);
  void join(Descriptor command, Descriptor daemon);

  Descriptor listener_;
  Descriptor hook_listener_;
  Descriptor resolver_;
  Descriptor raw_;  // through which the redirections are set
  std::vector<uint16_t> host_ports_;
  uint16_t own_port_ = 0;  // that was last knocked at
  Names names_;
  std::deque<Descriptor> waiting_;
  std::list<Knock> knocks_;
  std::list<Relay> relays_;
};

}  // namespace interlock::sandbox::guest
