#pragma once

#include "sandbox/egress/connection.h"
#include "sandbox/egress/masker.h"
#include "sandbox/egress/rewrite.h"

namespace interlock::sandbox {

// A tunnel to a destination that has secrets. The client's TLS ends here, and each request in it is judged and recorded
// as a connection of its own. Nothing is looked up or reached until one is allowed, and nothing is sent until the real
// server is verified.
class Interception final : public Connection {
 public:
  Interception(Proxy& proxy, const Endpoint& to, std::shared_ptr<net::TlsStream> client);
  void start() override;
  void secrets_changed() override;
  bool seems_abandoned() const override;

 private:
  // One request and its response.
  struct Exchange {
    net::MessageHead head;
    ProxyRequest request;
    bool expects_continue = false;
    std::string outgoing;
    std::optional<ConnectionDecision> decision;
    bool waiting = true;  // for the labels, a decision or the server
    bool reuses_server = false;
    std::unique_ptr<net::MessageReader> response_reader;
    std::optional<net::MessageHead> response;  // once the client has its head
    bool closes = false;                       // the client has been told so
    Traffic traffic;
  };

  void await_request();
  void client_sent(std::string_view bytes);
  void read_request();
  void read_request_body();
  void judge() { ask(exchange_->request, !exchange_->decision); }
  void decided(const ConnectionDecision& decision, bool is_first) override;
  void dialled(Dialled dialled);
  void begin_sending();
  void send_outgoing();
  void release_outgoing();

  void server_sent(std::string_view bytes);
  Result<void> read_response();
  void pass_on(std::string_view masked);
  void server_ended();
  void server_broke();
  void server_failed(const std::string& why);
  void end_response();
  void drop_server();

  void adjust_reading();
  void refuse(int status, End end, const std::string& why) override;
  void end_exchange(End end, std::string problem);
  void close();
  void client_gone() { finish(End::closed, ""); }
  void handshake_timed_out() { server_failed("it did not finish the TLS handshake in time"); }
  void shut_down(End end, std::string problem) override;

  Endpoint to_;
  Credentials credentials_;
  Masker masker_;
  std::shared_ptr<net::TlsStream> client_;
  std::shared_ptr<net::TlsStream> server_;
  uint64_t server_epoch_ = 0;  // of the decision that said where it is
  bool is_draining_ = false;   // closing, and the client has yet to take all that it was sent
  std::string from_client_;
  std::string from_server_;
  std::unique_ptr<net::MessageReader> request_reader_;
  std::unique_ptr<Exchange> exchange_;
};

}  // namespace interlock::sandbox
