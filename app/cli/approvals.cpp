#include "app/cli/command.h"
#include "app/cli/print.h"
#include "base/time.h"

namespace interlock::app {
namespace {

constexpr size_t kListedCallBytes = 100;

std::string time_left(const Json& request) {
  return format_duration(parse_time(request["expires"].string()).value_or(TimeSpan()).first - wall_clock());
}

Result<int> list(const Invocation& given) {
  TRY_SET(const Json requests, ask_daemon(given.home, "approvals.list"));
  if (given.json) return print_json(requests), kDone;
  if (requests.items().empty()) print_line("No call is waiting.");
  for (const Json& request : requests.items()) {
    print_line(fmt::format("{}  session {}, score {}, {} left", request["id"].string(), request["session"].string(),
                           request["risk"]["score"].integer(), time_left(request)));
    print_line("    " + shorten(request["call"].string(), kListedCallBytes));
    print_line("    " + request["reason"].string());
  }
  return kDone;
}

Result<int> show(const Invocation& given) {
  const Json params = Json::object({{"id", given.text("ID")}, {"reveal", given.has("--reveal")}});
  TRY_SET(const Json request, ask_daemon(given.home, "approvals.show", params));
  if (given.json) return print_json(request), kDone;
  std::string state = fmt::format("{}, {}", request["id"].string(), request["state"].string());
  if (request["state"] == Json("pending")) {
    state += fmt::format(", {} left, {} of {} approvals", time_left(request), request["voters"].items().size(),
                         request["needs"].integer());
  }
  print_field("Request", state);
  print_recorded(request);
  return kDone;
}

Result<int> vote(const Invocation& given, std::string_view method) {
  TRY_SET(const Json cast, ask_daemon(given.home, method, given.params({"--note"}).set("id", given.text("ID"))));
  if (given.json) return print_json(cast), kDone;
  const std::string& state = cast["state"].string();
  const std::string& id = cast["approval"].string();
  if (state == "approved") print_line(fmt::format("Approved {}. The call runs once, when the agent repeats it.", id));
  if (state == "denied") print_line(fmt::format("Denied {}.", id));
  if (state == "pending") {
    print_line(fmt::format("Recorded. {} has {} of its {} approvals.", id, cast["voters"].items().size(),
                           cast["needs"].integer()));
  }
  return kDone;
}

}  // namespace

Commands approval_commands() {
  const Parameter id = operand("ID", "The request, as `approvals list` names it");
  const Parameter note = option("--note", "TEXT", "A word to the agent");
  return {{"approvals list", "List the calls that are waiting", "approvals list", {}, list},
          {"approvals show",
           "Show a held call in full, and why it is held",
           "approvals show k3f9qd2x",
           {id, flag("--reveal", "Show masked secrets; that is recorded")},
           show},
          {"approvals approve",
           "Let a held call run once",
           "approvals approve k3f9qd2x",
           {id, note},
           [](const Invocation& given) { return vote(given, "approvals.approve"); }},
          {"approvals deny",
           "Refuse a held call",
           "approvals deny k3f9qd2x --note 'use the staging server'",
           {id, note},
           [](const Invocation& given) { return vote(given, "approvals.deny"); }}};
}

}  // namespace interlock::app
