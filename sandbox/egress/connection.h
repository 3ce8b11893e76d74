#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "sandbox/egress/dial.h"
#include "sandbox/egress/gate.h"

namespace interlock::sandbox {

// One connection through the proxy: read the request, have it judged, dial, and relay. Outgoing bytes move only while
// the ruling is as new as the session's labels. A tunnel to a destination that has secrets becomes an Interception.
class Connection final : public Passage, public std::enable_shared_from_this<Connection> {
 public:
  Connection(net::Loop& loop, Gate& gate, std::shared_ptr<Supervisor> supervisor, Fd client);
  void start();
  void cut(std::string why) override { finish(Traffic::End::cut, std::move(why)); }
  void secrets_changed() override;
  bool seems_abandoned() const override;

 private:
  enum class Phase { head, connecting, relaying, ended };

  template <typename... Args>
  auto bound(void (Connection::*method)(Args...));

  void client_sent(std::string_view bytes);
  void client_ended();
  void read_head();
  bool leads_to_secrets() const;
  void intercept();
  void judge();
  void ruled(Result<ConnectionDecision> ruling);
  void dialled(Dialled dialled);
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
  std::shared_ptr<Supervisor> supervisor_;
  std::shared_ptr<net::Stream> client_;
  std::shared_ptr<net::Stream> server_;
  net::Timer timer_;
  net::Pending pending_;

  Phase phase_ = Phase::head;
  net::RequestHead head_;
  ProxyRequest wanted_;
  std::optional<ConnectionDecision> ruling_;
  uint64_t epoch_ = 0;    // at which it was ruled on
  bool waiting_ = false;  // for the labels, or for a new ruling
  std::string outgoing_;
  bool opening_checked_ = false;
  bool client_ended_ = false;
  bool server_ended_ = false;
  Traffic traffic_;
};

}  // namespace interlock::sandbox
