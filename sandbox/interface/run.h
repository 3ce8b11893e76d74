// One command in a sandbox: what it is, how it ended, and the handle on it in between.
#pragma once

#include "base/time/time.h"
#include "net/loop/stream.h"
#include "sandbox/interface/confined_agent.h"
#include "sandbox/interface/environment.h"
#include "sandbox/interface/runner.h"
#include "sandbox/interface/supervisor.h"
#include "sandbox/shadow/summary.h"

namespace interlock::sandbox {

struct Terminal {
  int rows = 0;  // 0 for none
  int columns = 0;
  std::string type = "dumb";
};

struct Command {
  Strings argv;  // the first may be kShell
  std::string cwd;
  Millis time_limit = 0;
  Terminal terminal;
  std::vector<uint16_t> published;  // ports that the host's loopback leads to while it lives
  Environment tools;                // the user's toolchains and mirrors

  // What its line was seen to do, with paths within the workspace, or absolute.
  std::string overwrites;  // a file that it empties before it does anything else
  Strings announced;       // what it writes
  bool sets_up_git = false;
  Labels labels;  // of a secret among its arguments; in an agent's storage, the session's too

  std::shared_ptr<ConfinedAgent> agent;  // if it is one
  int64_t decision = 0;                  // the record that allowed it
};

struct Outcome {
  enum class Kind { exited, signaled, timeout, out_of_memory, stopped, failed };
  Kind kind = Kind::failed;
  bool started = false;  // if not, nothing ran
  int exit_code = 0;     // as a shell would give it
  int signal = 0;
  std::string limit;  // that it met: "time", "memory", "cpu", "processes", "scratch" or "cache"
  std::string message;
  std::optional<Confinement> confinement;
  std::vector<Planted> planted;
  shadow::Summary changed;

  static Outcome of(Kind kind, std::string message);
  static Outcome of_status(int wait_status, const std::string& limit, const Limits& limits);
};

std::string_view name_of(Outcome::Kind kind);

class Run {
 public:
  struct Events {
    std::function<void(bool is_error, std::string_view bytes)> output;
    std::function<void(Outcome)> done;  // once, and last
  };

  Run(net::Loop& loop, Command command, Events events, std::pair<Fd, Fd> sockets);

  // These may be used at once, although the command may have to wait for its sandbox.
  // `taken` runs when there is room for more.
  void write_input(std::string_view bytes, net::Task taken);
  void close_input() { stream_->finish_writing(); }
  void set_output_paused(bool paused);
  void signal(int number);
  void resize(int rows, int columns);
  // For a confined agent. What is done after `done` counts as this step's.
  void next_step(const Step& step, const Reply<void>& done);
  // Ends every process that it started.
  void stop(Outcome why);

  // The rest is for the sandbox that runs it.
  struct Control {
    std::function<void(Message type, const Strings& fields)> send;
    std::function<void(int status, bool leaves_processes, const std::string& limit)> exited;
    std::function<void(const std::string& why)> broke;  // init did not do its part
    std::function<void(const Step& step, const Reply<void>& done)> next_step;
  };
  const Command& command() const { return command_; }
  bool is_done() const { return !events_.done; }
  void note_placed() { is_placed_ = true; }
  // Returns the socket for init.
  Fd start(Control control);
  // If it was stopped, that is its outcome, whatever this one says.
  void finish(Outcome outcome);

 private:
  void receive(std::string_view bytes);
  void release_input();

  Command command_;
  Events events_;
  std::shared_ptr<net::Stream> stream_;
  Fd theirs_;
  net::Timer timer_;
  FrameReader frames_{kMaxFrameToDaemon};
  std::optional<Control> control_;
  std::optional<Outcome> stopped_;
  std::vector<net::Task> waiting_for_room_;
  bool is_placed_ = false;  // it has a sandbox, which may not be ready
  bool exited_ = false;
};

}  // namespace interlock::sandbox
