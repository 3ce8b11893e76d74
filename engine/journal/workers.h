#pragma once

#include <list>
#include <thread>

#include "net/loop/loop.h"

namespace interlock::engine {

// Gives each piece of work that blocks a short-lived thread. For the loop's thread. Dropping it waits for them all.
class Workers {
 public:
  explicit Workers(net::Loop& loop) : loop_(loop) {}

  template <typename T>
  void run(std::function<Result<T>()> work, Reply<T> reply) {
    const auto result = std::make_shared<Result<T>>(unavailable("the work was not done"));
    start([result, work = std::move(work)] { *result = work(); },
          [result, reply = std::move(reply)] { reply(std::move(*result)); });
  }

 private:
  struct Job {
    net::Task work;
    net::Task done;
    std::jthread thread;  // last, so that it is joined first
  };

  void start(net::Task work, net::Task done);

  net::Loop& loop_;
  std::list<Job> jobs_;
};

}  // namespace interlock::engine
