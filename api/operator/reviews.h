// Reviewers' tasks in the daemon. Each has a thread and a snapshot of its own, so that no call waits for one.
#pragma once

#include "api/operator/request.h"

namespace interlock::api {

class Reviews {
 public:
  // Takes a piece of output: `rows`, or `data` in base64, with `done` and `total`. It calls `more` when it has room for
  // the next.
  using Send = std::function<void(Json piece, net::Task more)>;

  Reviews(net::Loop& loop, engine::OperatorApi& api, std::string home)
      : loop_(loop), api_(api), home_(std::move(home)) {}
  Reviews(const Reviews&) = delete;
  Reviews& operator=(const Reviews&) = delete;
  ~Reviews();

  // `request` has the `task` and its `params`. Dropping the handle ends the task, which then replies with an error.
  [[nodiscard]] std::shared_ptr<void> run(const Principal& who, const Json& request, Send send,
                                          const Reply<Json>& reply);
  // `review.run`, `review.record` and `log.damage`.
  void add_methods(OperatorMethods& methods);

 private:
  class Worker;

  // Checks the role and records the access.
  void record_access(const Principal& who, const Json& request, const Reply<Json>& reply);
  Result<void> run_for_peer(OperatorRequest& request);
  // The `damage` that a quick look at the log finds, if any.
  Result<void> tell_damage(OperatorRequest& request);

  net::Loop& loop_;
  engine::OperatorApi& api_;
  std::string home_;
  std::list<std::shared_ptr<Worker>> workers_;
};

}  // namespace interlock::api
