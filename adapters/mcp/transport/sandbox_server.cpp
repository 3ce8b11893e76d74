#include <unistd.h>

#include <csignal>

#include "adapters/mcp/transport/server.h"
#include "base/crypto/crypto.h"

namespace interlock::mcp {
namespace {

constexpr size_t kInputPieceBytes = 256 << 10;
// As for `interlock run`.
constexpr int kSandboxFailed = 125;
constexpr int kStartRefused = 126;

// A streamed `exec`, on a connection of its own: closing that ends the command.
class SandboxServer final : public Server {
 public:
  SandboxServer(net::Loop& loop, const Options& options, Millis timeout, Events events)
      : options_(options),
        events_(std::move(events)),
        daemon_(loop, options,
                [this](const std::string& method, const Json& params) { take_notification(method, params); }),
        output_(Side::server, events_.message),
        deadline_(loop),
        wait_until_(wall_clock() + timeout) {
    start();
  }

  void send(const Message& /*message*/, std::string_view bytes) override {
    (input_ += bytes) += '\n';
    feed();
  }

  size_t queued() const override { return input_.size(); }
  void set_reading(bool reading) override { daemon_.set_reading(reading); }

  void close_input() override {
    must_close_ = true;
    feed();
  }

  void terminate() override {
    if (std::exchange(terminating_, true)) return;
    if (!call_id_.empty()) input(Json::object({{"signal", SIGTERM}}), [](const Result<Json>&) {});
    deadline_.set(call_id_.empty() ? 0 : kExitGrace, [this] { end(128 + SIGKILL, "the server was stopped"); });
  }

 private:
  void start() {
    const Json params = Json::object({{"session", options_.session},
                                      {"argv", options_.argv},
                                      {"cwd", options_.cwd},
                                      {"stream", true},
                                      {"lasting", true}});
    daemon_.call("exec", params, [this](const Result<Json>& result) { take_exec_result(result); }, std::nullopt);
  }

  void take_exec_result(const Result<Json>& answer) {
    if (!answer) return end(kSandboxFailed, "the server cannot run in the sandbox: " + answer.error().message);
    const Json& result = *answer;
    if (result["verdict"] == Json("ask")) return await_person(result);
    if (result["verdict"] != Json("allow")) {
      return end(kStartRefused, "the server's start was denied: " + result["reason"].string());
    }
    output_.end_line();
    const int code = static_cast<int>(result["exit_code"].integer());
    const bool explained = !result["message"].is_null() && result["limit"] != Json("output");
    end(code, explained ? "the server ended: " + result["message"].string()
                        : fmt::format("the server exited with code {}", code));
  }

  void await_person(const Json& held) {
    const std::string approval = held["approval"].string();
    tell_user(fmt::format("the server's start is held: {}; to let it run: interlock approvals approve {}",
                          held["reason"].string(), approval));
    const Millis left = std::max<Millis>(wait_until_ - wall_clock(), 0);
    const auto answered = [this, approval](const Result<Json>& answer) {
      const std::string state = answer ? (*answer)["state"].string() : "pending";
      if (state == "approved" || state == "void") return start();
      end(kStartRefused, fmt::format("the server was not started; the request {} is {}", approval, state));
    };
    daemon_.call("wait", Json::object({{"approval", approval}, {"timeout_ms", left}}), answered, left + kDaemonTimeout);
  }

  void take_notification(const std::string& method, const Json& params) {
    if (method == "started") {
      call_id_ = params["call_id"].string();
      feed();
    } else if (method == "held") {
      const std::string& approval = params["approval"].string();
      tell_user(fmt::format("the server's connection to {} was not let through: {}{}", params["destination"].string(),
                            params["reason"].string(),
                            approval.empty() ? "" : "; to allow it: interlock approvals approve " + approval));
    } else if (method == "output") {
      const std::string bytes = from_base64(params["data"].string()).value_or("");
      if (params["stream"] == Json("stdout")) return output_.add(bytes);
      std::ignore = write_all(STDERR_FILENO, bytes);
    }
  }

  // One piece at a time: the daemon answers when the command has room for the next.
  void feed() {
    if (call_id_.empty() || (input_.empty() && !must_close_) || std::exchange(feeding_, true)) return;
    Json params = Json::object({{"data", to_base64(std::string_view(input_).substr(0, kInputPieceBytes))}});
    input_.erase(0, kInputPieceBytes);
    if (input_.empty()) params.set("end", std::exchange(must_close_, false));
    input(std::move(params), [this](const Result<Json>&) {
      feeding_ = false;
      feed();
    });
  }

  void input(Json params, Reply<Json> reply) {
    params.set("session", options_.session).set("call_id", call_id_);
    daemon_.call("input", std::move(params), std::move(reply), std::nullopt);
  }

  void end(int code, const std::string& why) {
    call_id_.clear();
    if (const auto ended = std::exchange(events_.ended, nullptr)) ended(code, why);
  }

  const Options& options_;
  Events events_;
  DaemonClient daemon_;
  LineSplitter output_;
  net::Timer deadline_;
  Millis wait_until_;
  std::string call_id_;  // while it runs
  std::string input_;
  bool feeding_ = false;
  bool must_close_ = false;
  bool terminating_ = false;
};

}  // namespace

std::unique_ptr<Server> start_in_sandbox(net::Loop& loop, const Options& options, Millis timeout,
                                         Server::Events events) {
  return std::make_unique<SandboxServer>(loop, options, timeout, std::move(events));
}

}  // namespace interlock::mcp
