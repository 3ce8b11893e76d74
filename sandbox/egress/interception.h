#pragma once

#include "sandbox/egress/connection.h"
#include "sandbox/filters/masker.h"
#include "sandbox/filters/rewrite.h"

namespace interlock::sandbox {

// A tunnel to a destination that has secrets, to a confined agent's model, or one of git's. The client's TLS ends here,
// and each request in it is judged and recorded as a connection of its own. Nothing is looked up or reached until one
// is allowed, and nothing is sent until the real server is verified.
class Interception final : public Connection {
 public:
  // Only a model can be on plain HTTP. `early` is what its client has sent already.
  Interception(Proxy& proxy, ProxyRequest tunnel, bool is_gits, std::shared_ptr<net::Stream> client, std::string early);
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

    std::optional<git::HttpStep> step;
    std::optional<std::string> login_name;  // if it asks for the user's login; empty for any
    bool is_for_github = false;
    std::optional<git::GraphQl> query;  // whose answer may give the ids of nodes
    std::string answer;
    std::optional<std::string> body;  // as much as has come, while the decision needs more of it
    std::optional<git::PushCommands> commands;
    git::Advertisement advertisement;
    bool is_masked = true;
    bool is_refresh = false;    // of the model's login
    std::string refresh_token;  // that it spends
  };
  // The latest request of git's that was allowed.
  struct Standing {
    ProxyRequest request;
    ConnectionDecision decision;
    uint64_t epoch = 0;
  };
  struct Login {
    Url repository;
    std::string name;
    std::string value;
  };

  void await_request();
  void client_sent(std::string_view bytes);
  void read_request();
  void read_request_body();
  void judge();
  void decided(const ConnectionDecision& decision, bool is_first) override;
  void log_in();
  void reach_server();
  void dialled(Dialled dialled);
  void begin_sending();
  void send_outgoing();
  void release_outgoing();

  // These are in interception_git.cpp.
  Result<void> begin_exchange(net::MessageHead head);
  void read_for_decision();
  void read_for_github();
  GitHubRequest read_github_request();
  void classified(std::vector<RefUpdate> updates, bool moves_branch);
  void ask_default_branch(Dialled dialled);
  void send_question();
  void read_answer(std::string_view bytes);
  void judge_push();
  bool stands() const;
  bool has_github_login() const { return !credentials_.empty() && credentials_.front().record == 0; }
  // Returns false if the login has yet to be looked up.
  bool put_login_in();
  void took_login(Result<std::string> value);

  // These are in interception_model.cpp. The first returns false for a request that is an ordinary one.
  Result<bool> begin_model_exchange(net::MessageHead& head);
  Credentials held_for(const ModelEndpoint& endpoint) const;
  void read_refresh();
  void send_refresh();
  void refreshed(Result<RefreshAnswer> answer);

  void mask_also(const Credentials& more);
  std::string authorities() const;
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

  ProxyRequest tunnel_;
  std::shared_ptr<const Proxy::Model> model_;  // if it has an endpoint here
  Endpoint to_;
  std::string scheme_ = "https";
  bool is_gits_;
  Credentials credentials_;
  Strings masked_;
  Masker masker_{{}};
  std::shared_ptr<net::Stream> client_;
  std::shared_ptr<net::Stream> server_;
  uint64_t server_epoch_ = 0;  // of the decision that said where it is
  bool is_draining_ = false;   // closing, and the client has yet to take all that it was sent
  std::string from_client_;
  std::string from_server_;
  std::unique_ptr<net::MessageReader> request_reader_;
  std::unique_ptr<Exchange> exchange_;
  std::optional<Standing> standing_;
  std::optional<Login> login_;
  std::vector<int64_t> begun_;  // the decisions on the steps of a push so far
  // The question that is put to a server about its default branch.
  struct Question {
    std::shared_ptr<net::TlsStream> server;
    git::ResponseBody answer;
    git::Advertisement advertisement;
  };
  std::unique_ptr<Question> question_;
};

}  // namespace interlock::sandbox
