// The console in front of this daemon.
#pragma once

#include "api/browser/browser_tasks.h"
#include "console/console.h"

namespace interlock::api {

class DaemonConsole {
 public:
  // Browsers get some of `methods`, to which this adds `console.link`.
  DaemonConsole(net::Loop& loop, const engine::LoopState& state, engine::Events& events, engine::OperatorApi& api,
                Reviews& reviews, OperatorMethods& methods, console::Site site);

 private:
  console::Backend backend_of(const OperatorMethods& methods);
  Result<void> make_link(OperatorRequest& request);

  const engine::LoopState& state_;
  engine::OperatorApi& api_;
  BrowserTasks tasks_;
  console::Console console_;
  std::shared_ptr<void> subscription_;
};

}  // namespace interlock::api
