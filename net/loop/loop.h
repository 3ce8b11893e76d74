// The event loop that all sockets and timers share. Everything in net/ is used from the loop's thread, and calls back
// on it; only `post` may be called from another. Asio is seen only in loop.cpp, since it is slow to compile.
#pragma once

#include <memory>

#include "base/os/files.h"
#include "base/time/time.h"

namespace interlock::net {

using Task = std::function<void()>;
// Dropping it cancels the work, and its reply is then never called. The reply may drop it.
using Pending = std::shared_ptr<void>;

class Loop {
 public:
  Loop();
  ~Loop();

  // Until `stop`. An exception that escapes a callback is reported on stderr and harms no other.
  void run();
  void stop();
  void post(Task task);
  [[nodiscard]] Pending defer(Task task);
  // `handler` is called each time one of `signals` arrives.
  void on_signals(const std::vector<int>& signals, const std::function<void(int)>& handler);

 private:
  friend class Timer;
  friend class Watch;
  struct State;
  std::unique_ptr<State> state_;
};

// Runs one task after a delay, unless it is set again, cancelled or dropped first. It ignores changes of the clock.
class Timer {
 public:
  explicit Timer(Loop& loop);
  ~Timer();
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;

  void set(Millis delay, Task task);
  void cancel();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Owns a descriptor, and says when it is ready. Dropping it cancels the wait.
class Watch {
 public:
  Watch(Loop& loop, Fd descriptor);
  ~Watch();
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  int descriptor() const;
  Fd release();
  // Each calls `task` once.
  void when_readable(Task task);
  void when_writable(Task task);
  void when_hung_up(Task task);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace interlock::net
