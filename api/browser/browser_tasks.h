// Runs reviewers' tasks for browsers. Each answer is a stream of JSON objects, one a line: the task's pieces, and then
// its `summary` or an `error`. A stream without that last line was cut short.
#pragma once

#include "api/operator/reviews.h"
#include "net/http/http_server.h"

namespace interlock::api {

class BrowserTasks {
 public:
  BrowserTasks(net::Loop& loop, engine::OperatorApi& api, Reviews& reviews)
      : api_(api), reviews_(reviews), watch_(loop) {}

  // A task that fails before its first piece goes to `refuse`, which can still give the answer a status. A task is
  // ended when its browser leaves, or `key` no longer has the role `review`.
  void run(const std::string& key, const Json& request, const net::Exchange& exchange, const Reply<Json>& refuse);

 private:
  struct Run;

  bool may_go_on(Run& run) const;
  void sweep();

  engine::OperatorApi& api_;
  Reviews& reviews_;
  std::list<std::shared_ptr<Run>> runs_;
  net::Timer watch_;
};

}  // namespace interlock::api
