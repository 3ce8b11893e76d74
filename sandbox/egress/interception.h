#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "sandbox/egress/dial.h"
#include "sandbox/egress/gate.h"
#include "sandbox/egress/masker.h"
#include "sandbox/egress/rewrite.h"

namespace interlock::sandbox {

// A tunnel to a destination that has secrets. The client's TLS ends here, and each request in it is judged and recorded
// as a connection of its own. Nothing is looked up or reached until one is allowed, and nothing is sent until the real
// server is verified. Outgoing bytes move only while the ruling is as new as the session's labels.
class Interception final : public Passage, public std::enable_shared_from_this<Interception> {
 public:
  Interception(net::Loop& loop, Gate& gate, std::shared_ptr<Supervisor> supervisor, const Endpoint& to,
               std::shared_ptr<net::TlsStream> client);
  void start();

  void cut(std::string why) override { finish(Traffic::End::cut, std::move(why)); }
  void secrets_changed() override;
  bool seems_abandoned() const override;

 private:
  // While closing, the client gets what is left for it, and what it sends is dropped.
  enum class Phase { open, closing, ended };

  // One request and its response.
  struct Exchange {
    net::MessageHead request;
    ProxyRequest wanted;
    bool expects_continue = false;
    std::string outgoing;
    std::optional<ConnectionDecision> ruling;
    uint64_t epoch = 0;   // at which it was ruled on
    bool waiting = true;  // for the labels, a ruling or the server
    bool reuses_server = false;
    std::unique_ptr<net::MessageReader> response_reader;
    std::optional<net::MessageHead> response;  // once the client has its head
    bool closes = false;                       // the client has been told so
    Traffic traffic;
  };

  template <typename... Args>
  auto bound(void (Interception::*method)(Args...), Phase until = Phase::closing);

  void await_request();
  void client_sent(std::string_view bytes);
  void read_request();
  void read_request_body();
  void judge();
  void ruled(const ProxyRequest& wanted, bool is_first, Result<ConnectionDecision> ruling);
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
  void refuse(int status, Traffic::End end, const std::string& why);
  void end_exchange(Traffic::End end, std::string problem);
  void close();
  void client_gone() { finish(Traffic::End::closed, ""); }
  void handshake_timed_out() { server_failed("it did not finish the TLS handshake in time"); }
  void finish(Traffic::End end, std::string problem);

  net::Loop& loop_;
  Gate& gate_;
  std::shared_ptr<Supervisor> supervisor_;
  Endpoint to_;
  Credentials credentials_;
  Masker masker_;
  std::shared_ptr<net::TlsStream> client_;
  std::shared_ptr<net::TlsStream> server_;
  uint64_t server_epoch_ = 0;  // of the ruling that said where it is
  net::Timer timer_;
  net::Pending dialling_;

  Phase phase_ = Phase::open;
  bool is_draining_ = false;  // closing, and the client has yet to take all that it was sent
  std::string from_client_;
  std::string from_server_;
  std::unique_ptr<net::MessageReader> request_reader_;
  std::unique_ptr<Exchange> exchange_;
};

}  // namespace interlock::sandbox
