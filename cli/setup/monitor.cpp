// For monitoring.

#include "cli/command.h"
#include "cli/print.h"

namespace interlock::cli {
namespace {

Result<int> print_metrics(const Invocation& given) {
  TRY_SET(const Json metrics, ask_daemon(given.home, "metrics"));
  given.json ? print_json(metrics) : fmt::print("{}", metrics["text"].string());
  return kDone;
}

Result<int> check_health(const Invocation& given) {
  const Result<Json> answer = ask_daemon(given.home, "health");
  const Json health = answer ? *answer : Json().set("ok", false).set("problem", answer.error().message);
  given.json ? print_json(health)
             : print_line(health["ok"].boolean() ? "ok" : "FAILING: " + health["problem"].string());
  return health["ok"].boolean() ? kDone : kNotRight;
}

}  // namespace

Commands monitor_commands() {
  return {{"health", "Exit with 0 only if the daemon could record a call now", "health", {}, check_health},
          {"metrics", "Print the daemon's counters, in Prometheus's format", "metrics", {}, print_metrics}};
}

}  // namespace interlock::cli
