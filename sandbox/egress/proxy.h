#pragma once

#include <set>

#include "net/tls/tls.h"
#include "sandbox/interface/supervisor.h"

namespace interlock::sandbox {

class Connection;

// One sandbox's way to the network: its connections, and its agent's secrets.
class Proxy {
 public:
  struct Links {
    // Runs the task once all that the sandbox is known to have opened is in the session's labels.
    std::function<void(net::Task)> when_labelled;
    std::function<void(Labels)> take_in;  // those of a server that has been reached
    std::function<void(Fd)> answer;       // a `connect`: with a socket, or with none to refuse it
  };

  Proxy(net::Loop& loop, std::shared_ptr<Supervisor> supervisor, Links links)
      : loop_(loop), supervisor_(std::move(supervisor)), links_(std::move(links)), admitter_(loop) {}

  void set_secrets(AgentSecrets secrets);
  const AgentSecrets& secrets() const { return secrets_; }
  bool knows_secrets() const { return acceptor_ != nullptr; }
  // Something inside has connected. It is answered once there is a place for it.
  void connect();
  // Open connections are judged again before they send more.
  void reconsider() { ++epoch_; }
  void close();

 private:
  friend Connection;
  friend class Passthrough;
  friend class Interception;

  void admit();
  // It is kept alive until it is forgotten.
  void start(const std::shared_ptr<Connection>& connection);
  void forget(const std::shared_ptr<Connection>& connection);

  net::Loop& loop_;
  std::shared_ptr<Supervisor> supervisor_;
  Links links_;
  net::Timer admitter_;
  AgentSecrets secrets_;
  std::shared_ptr<net::TlsAcceptor> acceptor_;
  std::set<std::shared_ptr<Connection>> connections_;
  uint64_t epoch_ = 0;     // changes whenever the labels or the policy do
  size_t unadmitted_ = 0;  // connections that wait for a place
  bool is_closed_ = false;
};

}  // namespace interlock::sandbox
