#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "net/stream.h"
#include "net/tcp.h"
#include "sandbox/overseer.h"

namespace interlock::sandbox {

// One connection through the proxy: read the request, have it judged, look the name up, check every address, connect
// to one of those, and relay. Outgoing bytes move only while the ruling is as new as the session's labels.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  // The sandbox that it comes from.
  class Gate {
   public:
    // Runs the task once all that the sandbox is known to have opened is in the session's labels.
    virtual void when_labelled(net::Task task) = 0;
    // Changes whenever the labels or the policy do.
    virtual uint64_t epoch() const = 0;
    virtual void admitted(const Ruling& ruling) = 0;
    virtual void forget(Connection& connection) = 0;

   protected:
    ~Gate() = default;
  };

  Connection(net::Loop& loop, Gate& gate, std::shared_ptr<Overseer> overseer, Fd client);
  void start();
  // Ends it at once. The gate is not called again.
  void cut(std::string why) { finish(Traffic::End::cut, std::move(why)); }

 private:
  enum class Phase { head, connecting, relaying, ended };

  template <typename... Args>
  auto bound(void (Connection::*method)(Args...));

  void client_sent(std::string_view bytes);
  void client_ended();
  void read_head();
  void judge();
  void ruled(Result<Ruling> ruling);
  void resolve(const Host& host, void (Connection::*then)(Result<net::Addresses>));
  void check_addresses(Result<net::Addresses> addresses);
  void connect(Result<net::Addresses> addresses);
  void connected(Result<Fd> socket);
  void read_proxy_answer(std::string_view bytes);
  void begin_relay(std::string_view early);
  void send_outgoing();
  void release_outgoing();
  bool opening_is_acceptable();
  void server_sent(std::string_view bytes);
  void server_ended();
  void server_gone();
  void end_if_done();
  void adjust_reading();
  void peer_gone() { finish(Traffic::End::closed, ""); }
  void timed_out() { refuse(408, Traffic::End::refused, "no request came in time"); }
  void refuse(int status, Traffic::End end, const std::string& why);
  void finish(Traffic::End end, std::string problem);

  net::Loop& loop_;
  Gate& gate_;
  std::shared_ptr<Overseer> overseer_;
  std::shared_ptr<net::Stream> client_;
  std::shared_ptr<net::Stream> server_;
  net::Timer timer_;
  net::Pending pending_;

  Phase phase_ = Phase::head;
  net::RequestHead head_;
  Wanted wanted_;
  std::optional<Ruling> ruling_;
  uint64_t epoch_ = 0;    // at which it was ruled on
  bool waiting_ = false;  // for the labels, or for a new ruling
  std::string outgoing_;
  std::string proxy_answer_;
  bool opening_checked_ = false;
  bool client_ended_ = false;
  bool server_ended_ = false;
  Traffic traffic_;
};

}  // namespace interlock::sandbox
