// JSON-RPC 2.0 on a Unix socket: one message a line, many requests at once on one connection, answered in any order.
#pragma once

#include <map>
#include <set>

#include "base/json/json.h"
#include "net/rpc/connection_budget.h"
#include "net/socket/listener.h"

namespace interlock::net {

constexpr size_t kMaxRequestBytes = 16 << 20;
// A value costs far more memory and time than its two bytes, and every other client waits while a call is judged.
constexpr size_t kMaxRequestValues = 250'000;
constexpr size_t kMaxRequestsInFlight = 256;  // on one connection; more wait unread

// The other end of a connection. After it is gone, sending to it does nothing.
class Peer {
 public:
  virtual ~Peer() = default;
  virtual uid_t user() const = 0;
  virtual bool is_gone() const = 0;
  virtual void notify(std::string_view method, Json params) = 0;
  // Whether so much is waiting for it that a sender should pause until `when_drained`.
  virtual bool is_behind() const = 0;
  virtual void when_drained(Task task) = 0;
  // `task` runs when the connection closes, unless the returned handle has been dropped by then.
  [[nodiscard]] virtual std::shared_ptr<Task> when_gone(Task task) = 0;
};

using Method = std::function<void(const Json& params, const std::shared_ptr<Peer>& peer, Reply<Json> reply)>;
using Methods = std::map<std::string, Method, std::less<>>;

class RpcServer {
 public:
  // By default only the user that it runs as, and root, are served, even if the socket's mode is changed.
  struct Callers {
    bool anyone = false;         // who can open the socket
    std::optional<gid_t> group;  // that can
  };

  static Result<std::unique_ptr<RpcServer>> open(Loop& loop, const std::string& path, Methods methods, Callers callers);
  // One that listens nowhere, and serves only what it is given.
  static std::unique_ptr<RpcServer> of(Loop& loop, Methods methods);
  ~RpcServer();

  void serve(Fd socket, uid_t user, bool anyone);
  size_t connections() const { return connections_.size(); }

  // Requests under way are still answered.
  void stop_accepting() { listener_.reset(); }

 private:
  class Connection;
  RpcServer(Loop& loop, Methods methods) : loop_(loop), methods_(std::move(methods)), shedder_(loop) {}
  void shed_soon();

  Loop& loop_;
  Methods methods_;
  // Shared, since a request may be answered after the server has gone.
  std::shared_ptr<ConnectionBudget> budget_ = std::make_shared<ConnectionBudget>();
  Timer shedder_;
  bool is_shedding_due_ = false;
  std::optional<Listener> listener_;
  std::set<std::shared_ptr<Connection>> connections_;
};

}  // namespace interlock::net
