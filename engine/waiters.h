#pragma once

#include <map>
#include <memory>
#include <string>

#include "net/loop.h"

namespace interlock::engine {

// Those who are waiting for a request to be settled. For the loop's thread.
class Waiters {
 public:
  using Wake = std::function<void(bool timed_out)>;

  explicit Waiters(net::Loop& loop) : loop_(loop) {}

  // `wake` runs once: when the request changes, or after `timeout`.
  void add(const std::string& request, Millis timeout, Wake wake);
  void wake(const std::string& request);
  void time_all_out();

 private:
  struct Waiter {
    net::Timer timer;
    Wake wake;
  };

  net::Loop& loop_;
  std::multimap<std::string, std::unique_ptr<Waiter>> waiting_;
};

}  // namespace interlock::engine
