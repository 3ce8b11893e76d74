#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "adapters/mcp/transport/reaper.h"
#include "adapters/mcp/transport/server.h"
#include "base/os/process.h"

namespace interlock::mcp {
namespace {

struct PipeEnds {
  Fd read;
  Fd write;
};

Result<PipeEnds> make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return system_failure("make", "a pipe");
  return PipeEnds{Fd(ends[0]), Fd(ends[1])};
}

class ChildServer final : public Server {
 public:
  ChildServer(net::Loop& loop, Child child, Strings pipes, Reaper reaper, Fd input, Fd output, Events events)
      : reaper_(std::move(reaper)),
        child_(std::move(child)),
        processes_{child_.pid(), std::move(pipes)},
        events_(std::move(events)),
        input_(loop, std::move(input), [] {}),
        output_(loop, std::move(output), Side::server, events_.message, [this] { end_soon(); }),
        deadline_(loop) {
    loop.on_signals({SIGCHLD}, [this](int) { check_exit(); });
    loop.post([this] { check_exit(); });
  }

  ~ChildServer() override { kill(); }

  void send(const Message& /*message*/, std::string_view bytes) override { input_.write_line(bytes); }
  size_t queued() const override { return input_.queued(); }
  void set_reading(bool reading) override { output_.set_reading(reading); }
  void close_input() override { input_.close_after_writing(); }

  void terminate() override {
    if (std::exchange(terminating_, true)) return;
    if (child_.pid() > 0) processes_.signal(SIGTERM);
    deadline_.set(kExitGrace, [this] { kill(); });
  }

 private:
  // Without its output a server is of no use, but it may be about to exit with a code of its own.
  void end_soon() {
    if (!terminating_) deadline_.set(kExitGrace, [this] { terminate(); });
  }

  void kill() const {
    if (child_.pid() > 0) processes_.kill();
  }

  void check_exit() {
    siginfo_t info{};
    // It is reaped only afterwards, so that the session's id cannot have become another's.
    if (child_.pid() == 0 || ::waitid(P_PID, child_.pid(), &info, WEXITED | WNOHANG | WNOWAIT) != 0) return;
    if (info.si_pid == 0) return;
    kill();
    reaper_.reset();
    const int code = child_.wait();
    output_.drain();
    events_.ended(code, fmt::format("the server exited with code {}", code));
  }

  std::optional<Reaper> reaper_;
  Child child_;
  ServerProcesses processes_;
  Events events_;
  PipeWriter input_;
  PipeReader output_;
  net::Timer deadline_;
  bool terminating_ = false;
};

}  // namespace

Result<std::unique_ptr<Server>> start_child(net::Loop& loop, const Options& options, Server::Events events) {
  Strings argv = options.argv;
  argv[0] = find_program(argv[0]);
  if (argv[0].empty()) return unavailable("\"{}\" is not on PATH; give the server's full path", options.argv[0]);
  TRY_SET(PipeEnds input, make_pipe());
  TRY_SET(PipeEnds output, make_pipe());
  Strings pipes = {ServerProcesses::name_of_pipe(input.read), ServerProcesses::name_of_pipe(output.read)};
  TRY_SET(Reaper reaper, Reaper::start(pipes));
  TRY_SET(Child child, Child::start({argv, own_environment(), {input.read.get(), output.write.get(), STDERR_FILENO}}));
  TRY(reaper.tell_session(child.pid()));
  return std::make_unique<ChildServer>(loop, std::move(child), std::move(pipes), std::move(reaper),
                                       std::move(input.write), std::move(output.read), std::move(events));
}

}  // namespace interlock::mcp
