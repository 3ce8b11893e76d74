#include "sandbox/interface/run.h"

#include <sys/wait.h>

#include <csignal>

namespace interlock::sandbox {
namespace {

using Kind = Outcome::Kind;

constexpr int kTimeoutCode = 124;
constexpr int kFailureCode = 125;
constexpr int kSignalBase = 128;
constexpr size_t kMaxQueuedInput = 256 << 10;
constexpr Millis kKillGrace = 3 * kSecond;

}  // namespace

std::string_view name_of(Kind kind) {
  constexpr std::array kNames = {"exited", "signaled", "timeout", "out_of_memory", "stopped", "failed"};
  return kNames[static_cast<size_t>(kind)];
}

Outcome Outcome::of(Kind kind, std::string message) {
  Outcome outcome{.kind = kind, .exit_code = kSignalBase + SIGKILL, .message = std::move(message)};
  if (kind == Kind::failed) outcome.exit_code = kFailureCode;
  if (kind == Kind::timeout) outcome.exit_code = kTimeoutCode;
  outcome.limit = kind == Kind::timeout ? "time" : kind == Kind::out_of_memory ? "memory" : "";
  return outcome;
}

Outcome Outcome::of_status(int wait_status, const std::string& limit, const Limits& limits) {
  Outcome outcome{.kind = Kind::exited, .exit_code = WEXITSTATUS(wait_status)};
  if (WIFSIGNALED(wait_status)) {
    outcome = {
        .kind = Kind::signaled, .exit_code = kSignalBase + WTERMSIG(wait_status), .signal = WTERMSIG(wait_status)};
  }
  const auto met = [&](const char* name, const std::string& what, std::string_view key) {
    outcome.limit = name;
    outcome.message = fmt::format("the command {}; `{}` under [limits] sets that", what, key);
  };
  if (limits.cpu_seconds > 0 && outcome.exit_code == kSignalBase + SIGXCPU) {
    met("cpu", fmt::format("used its {} s of CPU time", limits.cpu_seconds), "cpu_seconds");
  } else if (limit == "scratch") {
    met("scratch", fmt::format("filled the sandbox's {} MB of scratch space", limits.scratch_mb), "scratch_mb");
  } else if (limit == "processes") {
    met("processes", fmt::format("reached the limit of {} processes and threads", limits.processes), "processes");
  }
  return outcome;
}

Run::Run(net::Loop& loop, Command command, Events events, std::pair<Fd, Fd> sockets)
    : command_(std::move(command)),
      events_(std::move(events)),
      stream_(net::Stream::adopt(loop, std::move(sockets.first))),
      theirs_(std::move(sockets.second)),
      timer_(loop) {
  // If this socket closes early, so has the channel, and the sandbox says why.
  stream_->start({.data = [this](std::string_view bytes) { receive(bytes); }, .drained = [this] { release_input(); }});
  // The wait for a sandbox has the same limit as the command.
  timer_.set(std::max(command_.time_limit, kMinute), [this] {
    stop(Outcome::of(Kind::failed,
                     is_placed_ ? "its sandbox was not ready in time, so nothing ran; `interlock doctor` tests gVisor"
                                : "no sandbox became free in time; raise `max` under [sandbox], or `end` sessions"));
  });
}

void Run::write_input(std::string_view bytes, net::Task taken) {
  stream_->write(bytes);
  if (!taken) return;
  if (stream_->queued() <= kMaxQueuedInput) return taken();
  waiting_for_room_.push_back(std::move(taken));
}

void Run::release_input() {
  for (const net::Task& task : std::exchange(waiting_for_room_, {})) task();
}

void Run::set_output_paused(bool paused) { stream_->set_reading(!paused || stopped_.has_value()); }

void Run::signal(int number) {
  if (control_) return control_->send(Message::signal, {std::to_string(number)});
  stop(Outcome::of(Kind::stopped, "the command was interrupted before it started"));
}

void Run::resize(int rows, int columns) {
  if (control_) control_->send(Message::resize, {std::to_string(rows), std::to_string(columns)});
}

void Run::next_step(const Step& step, const Reply<void>& done) {
  if (!control_ || exited_ || stopped_) return done(unavailable("the agent has ended"));
  Control(*control_).next_step(step, done);
}

void Run::stop(Outcome why) {
  if (is_done() || exited_ || stopped_) return;
  if (!control_) return finish(std::move(why));
  stopped_ = std::move(why);
  set_output_paused(false);
  control_->send(Message::kill, {});
  timer_.set(kKillGrace, [this] { Control(*control_).broke("a command could not be ended"); });
}

Fd Run::start(Control control) {
  control_ = std::move(control);
  timer_.set(command_.time_limit, [this] {
    const double seconds = static_cast<double>(command_.time_limit) / kSecond;
    stop(Outcome::of(Kind::timeout,
                     fmt::format("the command reached its time limit of {} s; `timeout_ms`, and `seconds` "
                                 "under [limits], set that",
                                 seconds)));
  });
  return std::move(theirs_);
}

void Run::receive(std::string_view bytes) {
  frames_.feed(bytes);
  while (const std::optional<Frame> frame = frames_.next()) {
    if (frame->type == Message::exit) {
      const Strings fields = frame->fields(3);
      exited_ = true;
      timer_.cancel();
      stream_->close();
      return Control(*control_).exited(number_in(fields[0]), fields[1] == "1", fields[2]);
    }
    if (frame->type != Message::out && frame->type != Message::err)
      return Control(*control_).broke("the sandbox sent garbled output");
    events_.output(frame->type == Message::err, frame->body);
  }
  if (frames_.garbled()) Control(*control_).broke("the sandbox sent garbled output");
}

void Run::finish(Outcome outcome) {
  if (is_done()) return;
  if (stopped_) {
    stopped_->confinement = outcome.confinement;
    stopped_->planted = std::move(outcome.planted);
    stopped_->changed = std::move(outcome.changed);
    outcome = std::move(*stopped_);
  }
  outcome.started = std::exchange(control_, std::nullopt).has_value();
  timer_.cancel();
  stream_->close();
  theirs_ = Fd();
  release_input();
  std::exchange(events_, {}).done(std::move(outcome));
}

}  // namespace interlock::sandbox
