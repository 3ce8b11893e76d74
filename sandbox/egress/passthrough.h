#pragma once

#include "net/http/http.h"
#include "sandbox/egress/connection.h"

namespace interlock::sandbox {

// Reads a request, has it judged, dials, and relays the bytes as they are. A tunnel to a destination that has secrets
// becomes an Interception.
class Passthrough final : public Connection {
 public:
  Passthrough(Proxy& proxy, Fd client)
      : Connection(proxy), client_(net::Stream::adopt(proxy.loop_, std::move(client))) {}
  void start() override;
  void secrets_changed() override;
  bool seems_abandoned() const override;

 private:
  void client_sent(std::string_view bytes);
  void client_ended();
  void read_head();
  bool leads_to_secrets() const;
  void intercept();
  void judge() { ask(request_, !decision_); }
  void decided(const ConnectionDecision& decision, bool is_first) override;
  void dialled(Dialled dialled);
  void send_outgoing();
  void release_outgoing();
  bool start_is_acceptable();
  void server_sent(std::string_view bytes);
  void server_ended();
  void server_gone();
  void end_if_done();
  void adjust_reading();
  void peer_gone() { finish(End::closed, ""); }
  void timed_out() { refuse(408, End::refused, "no request came in time"); }
  void refuse(int status, End end, const std::string& why) override;
  void shut_down(End end, std::string problem) override;

  std::shared_ptr<net::Stream> client_;
  std::shared_ptr<net::Stream> server_;
  net::RequestHead head_;
  ProxyRequest request_;
  std::optional<ConnectionDecision> decision_;
  bool waiting_ = false;  // for the labels, or for a new decision
  std::string outgoing_;
  bool start_checked_ = false;
  bool server_ended_ = false;
  Traffic traffic_;
};

}  // namespace interlock::sandbox
