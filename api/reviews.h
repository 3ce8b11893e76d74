// Reviewers' tasks in the daemon. Each has a thread and a snapshot of its own, so that no call waits for one.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>

#include "engine/operator/operator_api.h"

namespace interlock::api {

class Reviews {
 public:
  // Takes a piece of output: `rows`, or `data` in base64, with `done` and `total`. It calls `more` when it has room for
  // the next.
  using Send = std::function<void(Json piece, net::Task more)>;

  Reviews(net::Loop& loop, engine::Engine& engine) : loop_(loop), engine_(engine) {}
  Reviews(const Reviews&) = delete;
  Reviews& operator=(const Reviews&) = delete;
  ~Reviews();

  // `request` has the `task` and its `params`. Dropping the handle ends the task, which then replies with an error.
  [[nodiscard]] std::shared_ptr<void> run(const engine::Operator& who, const Json& request, Send send,
                                          const Reply<Json>& reply);
  // Checks the role and records the access, for a task that the caller runs itself.
  void record(const engine::Operator& who, const Json& request, const Reply<Json>& reply);
  // For anyone who is enrolled: the `damage` that a quick look at the log finds, if any.
  void tell_damage(const Json& params, const engine::Operator& who, const Reply<Json>& reply);

 private:
  class Worker;

  net::Loop& loop_;
  engine::Engine& engine_;
  std::list<std::shared_ptr<Worker>> workers_;
};

}  // namespace interlock::api
