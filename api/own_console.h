#pragma once

#include <memory>

#include "api/browser_tasks.h"
#include "api/methods.h"
#include "console/console.h"

namespace interlock::api {

// The console in front of this daemon.
class OwnConsole {
 public:
  using Methods = std::map<std::string, OperatorMethod, std::less<>>;

  OwnConsole(net::Loop& loop, engine::Engine& engine, Reviews& reviews, const Methods& methods, console::Site site);

  // The operator socket's `console.link`.
  net::Method link_method();

 private:
  console::Backend backend_of(const Methods& methods);
  Result<Json> make_link(const Json& params, uid_t issuer);

  engine::Engine& engine_;
  BrowserTasks tasks_;
  console::Console console_;
  std::shared_ptr<void> subscription_;
};

}  // namespace interlock::api
