#pragma once

#include <map>

#include "net/loop/loop.h"

namespace interlock::engine {

// Those who are waiting for a request to be settled. For the loop's thread.
class Waiters {
 public:
  using Wake = std::function<void(bool timed_out)>;
  using IsGone = std::function<bool()>;

  explicit Waiters(net::Loop& loop) : loop_(loop) {}

  // `wake` runs once: when the request is settled, or after `timeout`.
  void add(const std::string& request, std::string agent, Millis timeout, Wake wake, IsGone is_gone = nullptr);
  void wake(const std::string& request);
  // Those of the agents for which `test` holds.
  void time_out(const std::function<bool(const std::string& agent)>& test);
  // Those whose clients have gone, and who would otherwise hold memory for as long as they were ready to wait.
  void time_out_gone();

 private:
  struct Waiter {
    net::Timer timer;
    std::string agent;
    Wake wake;
    IsGone is_gone;
  };

  void time_out_if(const std::function<bool(const Waiter&)>& test);

  net::Loop& loop_;
  std::multimap<std::string, std::unique_ptr<Waiter>> waiting_;
};

}  // namespace interlock::engine
