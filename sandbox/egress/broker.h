#pragma once

#include "sandbox/egress/connection.h"

namespace interlock::sandbox {

// Does one thing for git's helper with the user's keys: a fetch or push over ssh, or a signature. A push is judged
// twice, as it connects and when its commands are known. Until then the server gets none of the sandbox's bytes.
class Broker final : public Connection {
 public:
  Broker(Proxy& proxy, Fd client);
  void start() override;
  void secrets_changed() override {}
  bool seems_abandoned() const override { return has_finished_sending_ && ssh_ && silence() > kSilenceWhileStuck; }

 private:
  struct Ssh {
    Child process;
    std::shared_ptr<net::Stream> input;
    std::shared_ptr<net::Stream> output;
    std::shared_ptr<net::Stream> errors;
    bool has_spoken_last = false;
  };

  void client_sent(std::string_view bytes);
  void client_ended();
  Result<void> read_request();
  void judge() { ask(request_, !decision_); }
  void decided(const ConnectionDecision& decision, bool is_first) override;

  void read_object();
  void object_signed(Result<git::Account::Output> output);

  void resolved(Result<git::SshTarget> target);
  void find_server();
  void located(const Dialled& dialled);
  Result<void> run_ssh();
  void send_outgoing();
  void release_outgoing();
  void read_commands();
  void classified(std::vector<RefUpdate> updates, bool moves_branch);
  void judge_push(Result<std::string> default_branch);
  void server_sent(std::string_view bytes);
  void server_complained(std::string_view bytes) { tell(BrokerMessage::err, bytes); }
  void output_ended();
  void await_exit();

  void tell(BrokerMessage type, std::string_view bytes);
  void adjust_reading();
  void refuse(int status, End end, const std::string& why) override;
  // Gives the helper its exit code, and waits for it to go.
  void close(int code, End end, std::string problem);
  void end_if_done();
  void stop_ssh();
  void end_step(End end, std::string problem);
  void client_gone() { finish(End::closed, ""); }
  void timed_out() { refuse(0, End::refused, "no request came in time"); }
  void shut_down(End end, std::string problem) override;

  std::shared_ptr<net::Stream> client_;
  std::string outgoing_;
  bool has_finished_sending_ = false;
  ProxyRequest request_;
  std::optional<ConnectionDecision> decision_;  // on the present step
  Traffic traffic_;
  bool waiting_ = false;  // for the labels, a decision or a proof

  std::optional<std::string> signature_format_;
  git::SshRequest asked_;
  git::SshTarget target_;
  std::optional<Endpoint> address_;
  std::optional<Ssh> ssh_;
  git::Advertisement advertisement_;
  std::optional<git::PushCommands> commands_;
};

}  // namespace interlock::sandbox
