#include "cli/setup/commands.h"

namespace interlock::cli {
namespace {

void print_endpoints(const Json& endpoints) {
  if (endpoints.items().empty()) return print_line("The policy has no endpoint. A [[notify]] table adds one.");
  std::vector<Strings> rows = {{"NAME", "FORMAT", "STATE", "WAITING", "SENT", "DROPPED", "LAST SENT"}};
  for (const Json& one : endpoints.items()) {
    rows.push_back({one["name"].string(), one["format"].string(), one["state"].string(), one["waiting"].dump(),
                    one["sent"].dump(), one["dropped"].dump(),
                    one["last_sent"].is_null() ? "never" : one["last_sent"].string()});
  }
  print_table(rows);
  for (const Json& one : endpoints.items()) {
    if (one["error"].is_null()) continue;
    const std::string& next = one["next_attempt"].string();
    print_line("{}: {}{}", one["name"], one["error"], next.empty() ? "" : ". The next attempt is at " + next);
  }
}

void print_tested(const Json& results) {
  for (const Json& one : results.items()) {
    print_line("{}: {}", one["name"], one["delivered"].boolean() ? "delivered" : one["error"].string());
  }
}

Result<int> ask_about_endpoints(const Invocation& given, std::string_view method, void (*print)(const Json&)) {
  Json params = Json::object();
  if (given.has("NAME")) params.set("name", given.text("NAME"));
  TRY_SET(const Json endpoints, given.ask(method, params));
  (given.json ? print_json : print)(endpoints);
  const auto is_well = [](const Json& one) { return one["error"].is_null(); };
  return std::ranges::all_of(endpoints.items(), is_well) ? kDone : kNotRight;
}

}  // namespace

Commands notify_commands() {
  return {Command("notify test", "Send a test message to each endpoint, and say what came of it",
                  [](const Invocation& given) { return ask_about_endpoints(given, "notify.test", print_tested); },
                  "notify test slack", {operand("NAME", "Only this endpoint", Parameter::Kind::optional_operand)}),
          Command("notify status", "Show what is waiting for each endpoint, and why", [](const Invocation& given) {
            return ask_about_endpoints(given, "notify.status", print_endpoints);
          })};
}

}  // namespace interlock::cli
