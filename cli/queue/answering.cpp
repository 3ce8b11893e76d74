#include "cli/queue/answering.h"

#include "cli/describe.h"

namespace interlock::cli {
namespace {

constexpr size_t kListedCallBytes = 100;
constexpr Millis kUsualGrant = kDay;
constexpr Millis kUsualAnswer = 90 * kDay;

bool is_lasting(const std::string& kind) {
  return is_one_of(kind, "source project") || kind.starts_with("development") || kind.starts_with("tool-");
}

Result<adapters::ShownRequest> fetch_request(const Invocation& given, RequestSource& source) {
  TRY_SET(adapters::ShownRequest request, source.show(given.text("ID"), given.has("--reveal")));
  if (const Json* damage = request.view.find("damage"))
    complain("the log FAILED verification, so this request or its votes may be false: {}", *damage);
  return request;
}

Result<std::optional<record::GrantTerms>> wanted_grant(const Invocation& given) {
  if (!given.has("--grant")) {
    if (given.has("--scope") || given.has("--until")) return invalid("--scope and --until go with --grant");
    return std::optional<record::GrantTerms>();
  }
  const std::string kind = lower(given.text("--grant"));
  if (!is_lasting(kind) && !is_one_of(kind, "destination command cause"))
    return invalid("--grant is destination, command or cause, or an answer that `interlock approvals show ID` lists");
  record::GrantTerms terms = usual_grant(kind);
  terms.scope = lower(given.text("--scope", terms.scope));
  if (is_lasting(kind) && terms.scope != "workspace")
    return invalid("an answer is for this agent in this workspace, so leave out --scope");
  if (!is_lasting(kind) && !is_one_of(terms.scope, "session agent")) return invalid("--scope is session or agent");
  if (!given.has("--until") && terms.scope == "agent")
    return invalid("a grant for the agent needs --until, such as --until 8h");
  if (const auto length = parse_duration(given.text("--until"))) {
    terms.until = format_time(wall_clock() + *length);
  } else if (given.has("--until")) {
    TRY_SET(const TimeSpan until, parse_time(given.text("--until")));
    terms.until = format_time(std::max<Millis>(until.last, 0));
  }
  return terms;
}

Result<int> vote(const Invocation& given, RequestSource& source, const SignIn& get_voter, bool approve) {
  TRY_SET(const auto grant, wanted_grant(given));
  TRY_SET(const adapters::ShownRequest request, fetch_request(given, source));
  TRY_SET(const adapters::Voter voter, get_voter());
  TRY_SET(const Json cast, source.vote(approve, given.params({"--note"}, voter.vote(request, approve, grant))));
  return print_result(given, cast, "{}", outcome_of_vote(cast));
}

}  // namespace

Result<int> list_requests(const Invocation& given, RequestSource& source, const SignIn&) {
  TRY_SET(const adapters::PendingRequests requests, source.pending());
  if (given.json) return print_json(json_array(requests, std::mem_fn(&adapters::PendingRequest::view))), kDone;
  if (requests.empty())
    print_line(source.left_out().empty() ? "No call is waiting." : "Calls are waiting, but none can be shown to you.");
  for (const adapters::PendingRequest& request : requests) {
    print_line("{}  {}session {}, score {}, {} left", request.id, request.host ? "host " + *request.host + ", " : "",
               request.session, request.risk.score(), time_until(request.expires));
    const std::string more =
        request.more_destinations == 0 ? "" : fmt::format(" and {} more", request.more_destinations);
    if (const std::string to = join(request.destinations, ", ") + more; !to.empty()) print_line("    to " + to);
    print_line("    " + shorten(request.call, kListedCallBytes));
    print_line("    " + request.reason);
  }
  return kDone;
}

Result<int> show_request(const Invocation& given, RequestSource& source, const SignIn&) {
  TRY_SET(const adapters::ShownRequest request, fetch_request(given, source));
  given.json ? print_json(request.view) : Description().request(request.view).print();
  return kDone;
}

Result<int> approve_request(const Invocation& given, RequestSource& source, const SignIn& get_voter) {
  return vote(given, source, get_voter, true);
}

Result<int> deny_request(const Invocation& given, RequestSource& source, const SignIn& get_voter) {
  return vote(given, source, get_voter, false);
}

record::GrantTerms usual_grant(const std::string& kind) {
  if (is_lasting(kind)) return {kind, "workspace", format_time(wall_clock() + kUsualAnswer)};
  return {kind, "session", format_time(wall_clock() + kUsualGrant)};
}

std::string outcome_of_vote(const Json& cast) {
  const std::string& id = cast["approval"].string();
  if (cast["state"] == Json("denied")) return fmt::format("Denied {}.", id);
  if (cast["state"] == Json("pending"))
    return fmt::format("Recorded. {} needs more approvals; it has {}.", id, cast["voters"].items().size());
  if (cast["grant"].is_null()) return fmt::format("Approved {}. The call runs once, when the agent repeats it.", id);
  return fmt::format("Approved {0}, with the grant {1}. `interlock grants revoke {1}` ends that.", id, cast["grant"]);
}

Parameter request_operand() { return operand("ID", "The request, as the queue names it"); }

Parameters vote_parameters(bool approve) {
  Parameters parameters = {request_operand(), option("--note", "TEXT", "A word to the agent")};
  if (approve) {
    parameters =
        with(parameters,
             {option("--grant", "KIND", "Also allow this destination, command or cause, or give a lasting answer"),
              option("--scope", "SCOPE", "Of the grant: session (the default) or agent"),
              option("--until", "TIME", "When the grant ends, as in 8h or 2026-03-01 (in a day; an answer in 90)")});
  }
  return with(parameters, voter_parameters());
}

}  // namespace interlock::cli
