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
#include "cli/run/summary.h"

namespace interlock::cli {
namespace {

// Of output, while a prompt is up. Past this the command waits, as it would for a slow terminal.
constexpr size_t kMaxWithheldBytes = 8 << 20;
// A program must have seen that its window changed before it changes back. Its first output is the sign of that.
constexpr Millis kTimeToNotice = kSecond;
constexpr Millis kTimeToRedraw = 200;

// Adds the terminal's size.
Json with_size(Json params, int fewer_columns = 0) {
  winsize size{};
  ::ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
  return params.set("rows", size.ws_row > 0 ? size.ws_row : 24)
      .set("columns", (size.ws_col > 1 ? size.ws_col : 80) - fewer_columns);
}

class Attachment {
 public:
  Attachment(net::RpcClient& daemon, Prompter& prompter, const Json& params, bool terminal)
      : daemon_(daemon),
        prompter_(prompter),
        session_(params["session"].string()),
        terminal_(terminal),
        is_agents_screen_(terminal && params.find("profile") != nullptr) {}
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;

  ~Attachment() {
    prompter_.close();
    std::ignore = release_output();
    // The lines that follow must be seen, even if the agent was killed.
    if (is_agents_screen_ && saved_) std::ignore = write_all(STDOUT_FILENO, prompter_.terminal_state().clean_up());
    if (saved_) ::tcsetattr(STDIN_FILENO, TCSADRAIN, &*saved_);
  }

  Result<Json> until_answer(int64_t request) {
    while (true) {
      TRY_SET(const std::optional<Json> message, daemon_.next());
      if (!message) {
        TRY(wait());
        TRY(tend_prompt());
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
    const bool wants_input = !call_id_.empty() && !input_ended_ && unanswered_input_ == 0 && !prompter_.is_up();
    const auto [keys, news] = prompter_.sources();
    std::array<pollfd, 5> sources = {{{withheld_bytes_ < kMaxWithheldBytes ? daemon_.descriptor() : -1, POLLIN, 0},
                                      {signals_.get(), POLLIN, 0},
                                      {wants_input ? STDIN_FILENO : -1, POLLIN, 0},
                                      keys,
                                      news}};
    const int patience = prompter_.has_work() || narrow_until_ ? Prompter::kTickMillis : -1;
    if (::poll(sources.data(), sources.size(), patience) < 0 && errno != EINTR)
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
    if (method == "held") return tell_of_hold(params);
    if (method != "output") return {};
    if (narrow_until_) narrow_until_ = std::min(*narrow_until_, monotonic_clock() + kTimeToRedraw);
    return pass_output(params["stream"] == Json("stderr") ? STDERR_FILENO : STDOUT_FILENO,
                       from_base64(params["data"].string()).value_or(""));
  }

  Result<void> pass_output(int stream, std::string bytes) {
    if (prompter_.is_up()) {
      withheld_bytes_ += bytes.size();
      withheld_.emplace_back(stream, std::move(bytes));
      return {};
    }
    if (terminal_ || ::isatty(stream) == 1) prompter_.terminal_state().follow(bytes);
    // If whoever was reading has gone, the command learns that as it would outside.
    if (!write_all(stream, bytes)) TRY(send(Json::object({{"signal", SIGPIPE}})));
    return {};
  }

  Result<void> release_output() {
    withheld_bytes_ = 0;
    for (auto& [stream, bytes] : std::exchange(withheld_, {})) TRY(pass_output(stream, std::move(bytes)));
    for (const std::string& request : prompter_.take_unanswered()) {
      if (const auto asked = asked_about_.extract(request)) TRY(notify(asked.mapped()));
    }
    return {};
  }

  Result<void> tend_prompt() {
    const bool was_up = prompter_.is_up();
    prompter_.step();
    if (prompter_.is_up()) return {};
    // A program draws its screen anew when that changes size, so the sandbox's is a column narrower for a moment.
    if (was_up && terminal_ && prompter_.terminal_state().is_on_alternate_screen())
      narrow_until_ = monotonic_clock() + kTimeToNotice;
    const bool widens = narrow_until_ && monotonic_clock() >= *narrow_until_;
    if (widens) narrow_until_.reset();
    TRY(release_output());
    if (terminal_ && (was_up || widens)) TRY(send(with_size(Json::object(), narrow_until_ ? 1 : 0)));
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

  // A line would spoil an agent's screen. The agent is told itself, and the summary has these too.
  Result<void> tell_of_hold(const Json& hold) {
    const std::string& request = hold["approval"].string();
    const bool is_held = hold["verdict"] == Json("ask");
    if (!is_held) return is_agents_screen_ ? Result<void>() : notify(hold);
    if (!prompter_.enqueue(request)) return notify(hold);
    if (!is_agents_screen_) asked_about_[request] = hold;
    return {};
  }

  Result<void> notify(const Json& hold) {
    return pass_output(STDERR_FILENO,
                       fmt::format("interlock: {}{}", printable(hold_notice(hold)), terminal_ ? "\r\n" : "\n"));
  }

  Result<int64_t> send(Json params) {
    return daemon_.send("input", std::move(params.set("session", session_).set("call_id", call_id_)));
  }

  Result<void> pass_signal() {
    signalfd_siginfo info{};
    if (::read(signals_.get(), &info, sizeof(info)) != sizeof(info)) return {};
    if (info.ssi_signo != SIGWINCH) TRY(send(Json::object({{"signal", info.ssi_signo}})));
    // A program may then ask the terminal where its cursor is, and would get no answer during a prompt.
    if (info.ssi_signo == SIGWINCH && terminal_ && !prompter_.is_up()) TRY(send(with_size(Json::object())));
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
  Prompter& prompter_;
  std::string session_;
  bool terminal_;
  bool is_agents_screen_;
  std::string call_id_;  // once it has started
  Fd signals_;
  std::optional<termios> saved_;
  int64_t unanswered_input_ = 0;
  bool input_ended_ = false;
  std::vector<std::pair<int, std::string>> withheld_;
  size_t withheld_bytes_ = 0;
  std::map<std::string, Json> asked_about_;  // the holds, by request
  std::optional<Millis> narrow_until_;
};

}  // namespace

Result<Json> exec_attached(net::RpcClient& daemon, Json params, Prompter& prompter) {
  // With a stream redirected, a terminal would merge the two outputs and change their line ends.
  const bool terminal = ::isatty(STDIN_FILENO) == 1 && ::isatty(STDOUT_FILENO) == 1 && ::isatty(STDERR_FILENO) == 1;
  if (terminal) {
    const std::string type = environment_variable("TERM");
    params = with_size(std::move(params)).set("term", type.empty() ? "xterm" : type);
  }
  Attachment attachment(daemon, prompter, params, terminal);
  TRY_SET(const int64_t request, daemon.send("exec", std::move(params.set("stream", true))));
  return attachment.until_answer(request);
}

}  // namespace interlock::cli
