#pragma once

#include "net/http/http.h"
#include "sandbox/egress/connection.h"

namespace interlock::sandbox {

// Reads a request, has it judged, dials, and relays the bytes as they are. A tunnel to a destination that has secrets
// becomes an Interception.
class Passthrough final : public Connection {
 public:
  // What is known of a connection before it says anything.
  struct Origin {
    std::optional<ProxyRequest> request;  // if its client knows of no proxy
    std::function<Dialled()> admit;       // if it has come in: hands it to the sandbox, and gives its other end
    bool is_gits = false;
  };

  Passthrough(Proxy& proxy, Fd client, Origin origin);
  void start() override;
  void secrets_changed() override;
  uint16_t published_port() const override { return request_.is_published ? request_.to.port : 0; }
  bool seems_abandoned() const override;

 private:
  void client_sent(std::string_view bytes);
  void client_ended();
  void read_head();
  void begin(ProxyRequest request);
  bool leads_to_secrets() const;
  void intercept();
  void judge() { ask(request_, !decision_); }
  void decided(const ConnectionDecision& decision, bool is_first) override;
  void reach_server();
  void dialled(Dialled dialled);
  void send_outgoing();
  void release_outgoing();
  bool start_is_acceptable();
  void server_sent(std::string_view bytes);
  void expect_listing();
  void read_listing(std::string_view bytes);
  void read_response_head();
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
  Origin origin_;
  net::RequestHead head_;
  ProxyRequest request_;
  std::optional<ConnectionDecision> decision_;
  bool waiting_ = false;  // for the labels, or for a new decision
  std::string outgoing_;
  std::optional<std::string> response_head_;  // as much as has come, while that of a plain request is awaited
  // A plain response to git is also read for the references that it lists.
  struct Listing {
    std::string repository;
    git::ResponseBody answer;
    git::Advertisement advertisement;
  };
  std::optional<Listing> listing_;
  bool start_checked_ = false;
  bool server_ended_ = false;
  Traffic traffic_;
};

}  // namespace interlock::sandbox
