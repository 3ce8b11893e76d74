#include "cli/queue/answering.h"

#include "cli/describe.h"
#include "cli/print.h"

namespace interlock::cli {
namespace {

constexpr size_t kListedCallBytes = 100;

Result<Json> fetch_request(const Invocation& given, RequestSource& source) {
  TRY_SET(Json request,
          source.ask("approvals.show", Json::object({{"id", given.text("ID")}, {"reveal", given.has("--reveal")}})));
  if (const Json* damage = request.find("damage"))
    complain("the log FAILED verification, so this request or its votes may be false: " + damage->string());
  return request;
}

Result<Json> wanted_grant(const Invocation& given) {
  if (!given.has("--grant")) {
    if (given.has("--scope") || given.has("--until")) return invalid("--scope and --until go with --grant");
    return Json();
  }
  const std::string kind = lower(given.text("--grant"));
  const std::string scope = given.has("--scope") ? lower(given.text("--scope")) : "session";
  if (kind != "destination" && kind != "command" && kind != "cause")
    return invalid("--grant is destination, command or cause");
  if (scope != "session" && scope != "agent") return invalid("--scope is session or agent");
  if (!given.has("--until") && scope == "agent")
    return invalid("a grant for the agent needs --until, such as --until 8h");
  if (!given.has("--until")) return grant_until(kind, scope, wall_clock() + kUsualGrant);
  if (const auto length = parse_duration(given.text("--until")))
    return grant_until(kind, scope, wall_clock() + *length);
  TRY_SET(const TimeSpan until, parse_time(given.text("--until")));
  return grant_until(kind, scope, std::max<Millis>(until.last, 0));
}

Result<int> vote(const Invocation& given, RequestSource& source, const SignIn& sign_in, bool approve) {
  TRY_SET(const Json grant, wanted_grant(given));
  TRY_SET(const Json request, fetch_request(given, source));
  TRY_SET(const Voter voter, sign_in());
  TRY_SET(const Json cast, source.ask(approve ? "approvals.approve" : "approvals.deny",
                                      given.params({"--note"}, voter.vote(request, approve, grant))));
  given.json ? print_json(cast) : print_line(outcome_of_vote(cast));
  return kDone;
}

}  // namespace

Result<int> list_requests(const Invocation& given, RequestSource& source, const SignIn&) {
  TRY_SET(const Json::Array requests, pending_requests(source));
  if (given.json) return print_json(requests), kDone;
  if (requests.empty())
    print_line(source.left_out().empty() ? "No call is waiting." : "Calls are waiting, but none can be shown to you.");
  for (const Json& request : requests) {
    print_line(fmt::format("{}  {}session {}, score {}, {} left", request["id"].string(),
                           request["host"].is_null() ? "" : fmt::format("host {}, ", request["host"].string()),
                           request["session"].string(), request["risk"]["score"].integer(),
                           time_until(request["expires"])));
    if (const std::string to = destinations_of(request); !to.empty()) print_line("    to " + to);
    print_line("    " + shorten(request["call"].string(), kListedCallBytes));
    print_line("    " + request["reason"].string());
  }
  return kDone;
}

Result<int> show_request(const Invocation& given, RequestSource& source, const SignIn&) {
  TRY_SET(const Json request, fetch_request(given, source));
  given.json ? print_json(request) : Description().request(request).print();
  return kDone;
}

Result<int> approve_request(const Invocation& given, RequestSource& source, const SignIn& sign_in) {
  return vote(given, source, sign_in, true);
}

Result<int> deny_request(const Invocation& given, RequestSource& source, const SignIn& sign_in) {
  return vote(given, source, sign_in, false);
}

Parameter request_operand() { return operand("ID", "The request, as the queue names it"); }

std::vector<Parameter> vote_parameters(bool approve) {
  std::vector<Parameter> parameters = {request_operand(), option("--note", "TEXT", "A word to the agent")};
  if (approve) {
    parameters =
        with(parameters, {option("--grant", "KIND", "Also allow this destination, command or cause from now on"),
                          option("--scope", "SCOPE", "Of the grant: session (the default) or agent"),
                          option("--until", "TIME", "When the grant ends, as in 8h or 2026-03-01 (in a day)")});
  }
  return with(parameters, voter_parameters());
}

}  // namespace interlock::cli
