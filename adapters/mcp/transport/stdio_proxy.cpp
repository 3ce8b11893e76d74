#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "adapters/mcp/conversation.h"
#include "adapters/mcp/transport/proxy.h"
#include "adapters/mcp/transport/server.h"

namespace interlock::mcp {
namespace {

// Past these, whoever sends is not read for a while.
constexpr size_t kMaxQueuedBytes = 16 << 20;
constexpr size_t kMaxBacklog = 128;
constexpr Millis kFlowInterval = 10;
// For a script that writes its requests, closes its end, and then reads the answers.
constexpr Millis kLastAnswersGrace = 30 * kSecond;

Fd copy_of(int descriptor) { return Fd(::fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)); }

class StdioProxy {
 public:
  explicit StdioProxy(const Options& options)
      : options_(options),
        gate_(loop_, options),
        classifier_(gate_, options),
        conversation_(std::make_shared<Conversation>(gate_, classifier_)),
        output_(loop_, copy_of(STDOUT_FILENO), [this] { stop(); }),
        input_(loop_, copy_of(STDIN_FILENO), Side::client, std::bind_front(&StdioProxy::relay, this, Side::client),
               [this] { take_end_of_input(); }) {}

  Result<int> run() {
    loop_.on_signals({SIGTERM, SIGINT, SIGHUP}, [this](int) { stop(); });
    TRY_SET(server_, start_server());
    loop_.run();
    return exit_code_.value_or(0);
  }

 private:
  Result<std::unique_ptr<Server>> start_server() {
    Server::Events events{std::bind_front(&StdioProxy::relay, this, Side::server),
                          std::bind_front(&StdioProxy::take_loss, this),
                          std::bind_front(&StdioProxy::take_end_of_server, this)};
    if (!options_.url.empty()) return connect_remote(loop_, options_, classifier_, std::move(events));
    if (options_.sandbox) return start_in_sandbox(loop_, options_, gate_.timeout(), std::move(events));
    return start_child(loop_, options_, std::move(events));
  }

  void relay(Side sender, const MessagePtr& message) {
    ++undecided_;
    const auto done = [this, sender, message](const Routing& routing) {
      --undecided_;
      const bool for_server = (sender == Side::client) == (routing.direction == Routing::Direction::onward);
      if (routing.direction != Routing::Direction::dropped && !for_server) output_.write_line(routing.bytes);
      if (routing.direction != Routing::Direction::dropped && for_server) {
        server_->send(sender == Side::client ? *message : Message{.kind = Message::Kind::response}, routing.bytes);
      }
      update_flow_soon(0);
    };
    sender == Side::client ? conversation_->from_client(message, done) : conversation_->from_server(message, done);
    update_flow_soon(0);
  }

  void take_loss(const Json& id, const std::string& why) {
    if (conversation_->awaits(id)) output_.write_line(conversation_->give_up(id, why));
    update_flow_soon(0);
  }

  // Nobody is left to want a held call, but those that are being judged still go to the server.
  void take_end_of_input() {
    input_ended_ = true;
    gate_.stop_waiting();
    update_flow_soon(0);
  }

  void take_end_of_server(int code, const std::string& why) {
    if (!input_ended_ || (code != 0 && !terminated_)) tell_user(why);
    exit_code_ = terminated_ ? 0 : code;
    for (const std::string& error : conversation_->give_up_all(why)) output_.write_line(error);
    take_end_of_input();
  }

  void stop() {
    if (std::exchange(stopping_, true)) return;
    loop_.post([this] {
      for (const std::string& error : conversation_->give_up_all("the proxy was stopped")) output_.write_line(error);
      terminate_server();
      take_end_of_input();
      deadline_.set(2 * kExitGrace, [this] { loop_.stop(); });
    });
  }

  void terminate_server() {
    terminated_ = true;
    if (!exit_code_) server_->terminate();
  }

  void update_flow_soon(Millis delay) {
    flow_timer_.set(delay, [this] { update_flow(); });
  }

  // Slows whoever is ahead, and takes the next step towards the end.
  void update_flow() {
    const bool client_is_behind = output_.queued() > kMaxQueuedBytes || gate_.backlog() > kMaxBacklog;
    const bool server_is_behind = server_->queued() > kMaxQueuedBytes;
    input_.set_reading(!input_ended_ && !client_is_behind && !server_is_behind);
    server_->set_reading(!client_is_behind);
    if (client_is_behind || server_is_behind || input_ended_) update_flow_soon(kFlowInterval);
    if (!input_ended_ || undecided_ > 0) return;
    if (exit_code_) {
      if (output_.queued() == 0 && gate_.backlog() == 0) loop_.stop();
    } else if (!std::exchange(server_input_closed_, true)) {
      server_->close_input();
      const Millis grace = conversation_->awaited() > 0 ? kLastAnswersGrace : kExitGrace;
      if (!stopping_) deadline_.set(grace, [this] { terminate_server(); });
    }
  }

  const Options& options_;
  net::Loop loop_;
  Gate gate_;
  Classifier classifier_;
  std::shared_ptr<Conversation> conversation_;
  PipeWriter output_;
  PipeReader input_;
  std::unique_ptr<Server> server_;
  net::Timer flow_timer_{loop_};
  net::Timer deadline_{loop_};
  size_t undecided_ = 0;          // messages
  std::optional<int> exit_code_;  // once the server has ended
  bool input_ended_ = false;
  bool server_input_closed_ = false;
  bool terminated_ = false;  // we ended the server, so its code says nothing
  bool stopping_ = false;
};

}  // namespace

Result<int> serve_stdio(const Options& options) {
  // The descriptors are shared with whoever started us, such as a shell.
  const int input_flags = ::fcntl(STDIN_FILENO, F_GETFL);
  const int output_flags = ::fcntl(STDOUT_FILENO, F_GETFL);
  Result<int> code = StdioProxy(options).run();
  ::fcntl(STDIN_FILENO, F_SETFL, input_flags);
  ::fcntl(STDOUT_FILENO, F_SETFL, output_flags);
  return code;
}

}  // namespace interlock::mcp
