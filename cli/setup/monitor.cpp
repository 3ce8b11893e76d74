// For monitoring.

#include "cli/setup/commands.h"

namespace interlock::cli {
namespace {

Result<int> print_metrics(const Invocation& given) {
  TRY_SET(const Json metrics, given.ask("metrics"));
  given.json ? print_json(metrics) : fmt::print("{}", metrics["text"].string());
  return kDone;
}

Result<int> check_health(const Invocation& given) {
  const Result<Json> answer = given.ask("health");
  const Json health = answer ? *answer : Json().set("ok", false).set("problem", answer.error().message);
  if (health["ok"].boolean()) return print_result(given, health, "ok");
  return print_result(given, health, "FAILING: {}", health["problem"]), kNotRight;
}

}  // namespace

Commands monitor_commands() {
  return {Command("health", "Exit with 0 only if the daemon could record a call now", check_health),
          Command("metrics", "Print the daemon's counters, in Prometheus's format", print_metrics)};
}

}  // namespace interlock::cli
