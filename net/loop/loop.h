// The event loop that all sockets and timers share. Everything in net/ is used from the loop's thread, and calls back
// on it; only `post` may be called from another.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/time/time.h"

namespace boost::asio {
class io_context;
}

namespace interlock::net {

using Task = std::function<void()>;

class Loop {
 public:
  Loop();
  ~Loop();

  // Until `stop`. An exception that escapes a callback is reported on stderr and harms no other.
  void run();
  void stop();
  void post(Task task);
  // `handler` is called each time one of `signals` arrives.
  void on_signals(const std::vector<int>& signals, const std::function<void(int)>& handler);

  boost::asio::io_context& context();

 private:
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

}  // namespace interlock::net
