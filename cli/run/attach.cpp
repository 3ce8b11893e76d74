#include "cli/run/attach.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/crypto/crypto.h"
#include "base/os/process.h"
#include "cli/print.h"

namespace interlock::cli {
namespace {

// Adds the terminal's size.
Json with_size(Json params) {
  winsize size{};
  ::ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
  return params.set("rows", size.ws_row > 0 ? size.ws_row : 24).set("columns", size.ws_col > 0 ? size.ws_col : 80);
}

class Attachment {
 public:
  Attachment(net::RpcClient& daemon, std::string session, bool terminal)
      : daemon_(daemon), session_(std::move(session)), terminal_(terminal) {}
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;

  ~Attachment() {
    if (saved_) ::tcsetattr(STDIN_FILENO, TCSADRAIN, &*saved_);
  }

  Result<Json> until_answer(int64_t request) {
    while (true) {
      TRY_SET(const std::optional<Json> message, daemon_.next());
      if (!message) {
        TRY(wait());
      } else if ((*message)["id"] == Json(request)) {
        return net::RpcClient::result_of(*message);
      } else {
        TRY(handle(*message));
      }
    }
  }

 private:
  Result<void> wait() {
    // One piece of input at a time: the daemon answers when the command has room for the next.
    const bool wants_input = !call_id_.empty() && !input_ended_ && unanswered_input_ == 0;
    std::array<pollfd, 3> sources = {
        {{daemon_.descriptor(), POLLIN, 0}, {signals_.get(), POLLIN, 0}, {wants_input ? STDIN_FILENO : -1, POLLIN, 0}}};
    if (::poll(sources.data(), sources.size(), -1) < 0 && errno != EINTR)
      return system_failure("wait for", "the daemon");
    if (sources[1].revents != 0) TRY(pass_signal());
    if (sources[2].revents != 0) TRY(pass_input());
    return sources[0].revents != 0 ? daemon_.receive() : Result<void>();
  }

  Result<void> handle(const Json& message) {
    const std::string& method = message["method"].string();
    const Json& params = message["params"];
    if (message["id"] == Json(unanswered_input_)) unanswered_input_ = 0;
    if (method == "started") take_over(params["call_id"].string());
    if (method == "held") tell_of_hold(params);
    if (method != "output") return {};
    const int stream = params["stream"] == Json("stderr") ? STDERR_FILENO : STDOUT_FILENO;
    if (write_all(stream, from_base64(params["data"].string()).value_or(""))) return {};
    // Whoever was reading has gone, which the command learns as it would outside.
    TRY(send(Json::object({{"signal", SIGPIPE}})));
    return {};
  }

  void take_over(const std::string& call_id) {
    call_id_ = call_id;
    sigset_t passed;
    sigemptyset(&passed);
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGWINCH}) sigaddset(&passed, number);
    ::sigprocmask(SIG_BLOCK, &passed, nullptr);
    signals_ = Fd(::signalfd(-1, &passed, SFD_CLOEXEC));
    termios modes{};
    if (!terminal_ || ::tcgetattr(STDIN_FILENO, &modes) != 0) return;
    // The sandbox's own terminal does the echoing, and turns Ctrl-C into a signal.
    saved_ = modes;
    ::cfmakeraw(&modes);
    ::tcsetattr(STDIN_FILENO, TCSADRAIN, &modes);
  }

  void tell_of_hold(const Json& hold) const {
    const std::string& id = hold["approval"].string();
    const bool is_held = hold["verdict"] == Json("ask");
    const std::string text =
        fmt::format("a connection to {} is {}: {}{}", hold["destination"], is_held ? "held" : "denied", hold["reason"],
                    is_held ? "; to allow it: interlock approvals approve " + id : "");
    fmt::print(stderr, "interlock: {}{}", printable(text), terminal_ ? "\r\n" : "\n");
  }

  Result<int64_t> send(Json params) {
    return daemon_.send("input", std::move(params.set("session", session_).set("call_id", call_id_)));
  }

  Result<void> pass_signal() {
    signalfd_siginfo info{};
    if (::read(signals_.get(), &info, sizeof(info)) != sizeof(info)) return {};
    if (info.ssi_signo != SIGWINCH) TRY(send(Json::object({{"signal", info.ssi_signo}})));
    if (info.ssi_signo == SIGWINCH && terminal_) TRY(send(with_size(Json::object())));
    return {};
  }

  Result<void> pass_input() {
    std::array<char, 48 << 10> buffer;
    const ssize_t size = ::read(STDIN_FILENO, buffer.data(), buffer.size());
    if (size < 0 && (errno == EINTR || errno == EAGAIN)) return {};
    input_ended_ = size <= 0;
    const std::string_view bytes(buffer.data(), std::max<ssize_t>(size, 0));
    TRY_SET(unanswered_input_, send(Json::object({{"data", to_base64(bytes)}, {"end", input_ended_}})));
    return {};
  }

  net::RpcClient& daemon_;
  std::string session_;
  bool terminal_;
  std::string call_id_;  // once it has started
  Fd signals_;
  std::optional<termios> saved_;
  int64_t unanswered_input_ = 0;
  bool input_ended_ = false;
};

}  // namespace

Result<Json> exec_attached(net::RpcClient& daemon, Json params) {
  // With a stream redirected, a terminal would merge the two outputs and change their line ends.
  const bool terminal = ::isatty(STDIN_FILENO) == 1 && ::isatty(STDOUT_FILENO) == 1 && ::isatty(STDERR_FILENO) == 1;
  if (terminal) {
    const std::string type = environment_variable("TERM");
    params = with_size(std::move(params)).set("term", type.empty() ? "xterm" : type);
  }
  Attachment attachment(daemon, params["session"].string(), terminal);
  TRY_SET(const int64_t request, daemon.send("exec", std::move(params.set("stream", true))));
  return attachment.until_answer(request);
}

}  // namespace interlock::cli
