#include "cli/describe.h"

#include "audit/search/answers.h"
#include "base/time/time.h"
#include "cli/print.h"

namespace interlock::cli {
namespace {

std::string_view where_it_runs(const record::Decision& call) {
  if (call.verdict == Verdict::allow || call.unjudged)
    return call.confined ? "confined to the sandbox" : "run by the agent itself";
  return call.confined ? "would be confined to the sandbox" : "would run outside the sandbox";
}

// With the reason that the caller was given.
rules::Decision decision_in(const Json& view) {
  auto decision = codec::read<rules::Decision>(view["decision"]);
  decision.reason = view["reason"].string();
  return decision;
}

}  // namespace

Description& Description::field(std::string_view name, std::string_view text) {
  // Later lines are marked, so that an agent's text cannot pass for a field of ours.
  const bool is_argument = name.ends_with(':');
  std::string start = fmt::format("{}{:<{}} ", is_argument ? "  " : "", name, is_argument ? 8 : 10);
  for (const std::string_view line : split(text, '\n')) {
    lines_.push_back(printable(start + std::string(line)));
    start = "         | ";
  }
  return *this;
}

Description& Description::score(std::string_view name, const rules::Score& score) {
  Strings origin;
  if (!score.rule.empty()) origin.push_back("rule " + score.rule);
  if (score.record >= 0) origin.push_back(fmt::format("record {}", score.record));
  const std::string cited = origin.empty() ? "" : fmt::format(" ({})", join(origin, ", "));
  return field(name, trim(fmt::format("{:<3} {}{}", score.level, score.cause, cited)));
}

Description& Description::decision(const rules::Decision& decision, bool is_unjudged) {
  const Risk risk = decision.risk();
  field("Verdict",
        fmt::format("{}{}{}", is_unjudged ? "none: it ran without being judged. Afterwards the rules gave " : "",
                    name_of(decision.verdict),
                    decision.would ? fmt::format(" (watch mode; would {})", name_of(*decision.would)) : ""));
  field("Reason", decision.reason);
  field("Score", fmt::format("{:<3} the higher of a leak, min({}, {}, {}), and of harm, min({}, {})", risk.score(),
                             risk.data, risk.untrusted, risk.egress, risk.untrusted, risk.impact));
  score("data", decision.data).score("untrusted", decision.untrusted);
  score("egress", decision.egress).score("impact", decision.impact);
  if (!decision.rules.empty()) field("Rules", join(decision.rules, ", "));
  for (const std::string& why : decision.opaque) field("Opaque", why);
  for (const std::string& remedy : decision.remedies) field("To pass", remedy);
  const bool by_labels = risk.score() > 0 && (decision.data.record >= 0 || decision.untrusted.record >= 0);
  if (!decision.remedies.empty() && by_labels)
    field("To pass", "clear the session's labels: interlock sessions clear SESSION");
  return *this;
}

void Description::call(const Json& view, const record::Decision& recorded) {
  const Json& request = view["request"];
  if (const Json* host = view.find("host")) field("Host", fmt::format("{} ({})", host->string(), view["origin"]));
  field("Session", fmt::format("{}, of the agent {}", recorded.subject.session, recorded.subject.agent));
  for (const std::string& warning : view["warnings"].strings()) field("WARNING", warning);
  field("Call", fmt::format("{}, {}, in {}", recorded.tool, where_it_runs(recorded), view["cwd"]));
  for (const Json::Member& argument : request["args"].members()) field(argument.key + ":", text_of(argument.value));
  if (const Json* input = request.find("stdin")) field("Input", input->string());
  if (request["stream"].boolean()) field("Input", "comes live from the caller, and is not part of this request");
  if (const Json* principal = request.find("principal")) field("Acts for", principal->string());
  if (const Json* definition = request.find("definition")) field("Now says", definition->dump());
  if (const Json* diff = view.find("diff"); diff != nullptr && !(*diff)["is_new"].boolean()) {
    std::string text = (*diff)["path"].string();
    for (const Json& line : (*diff)["lines"].items()) text += fmt::format("\n{} {}", line["op"], line["text"]);
    field("Changes", text);
  }
  if (view["masked"].boolean())
    field("Masked", view["host"].is_null() ? "a secret is hidden above; --reveal shows it, and is recorded"
                                           : "a secret is hidden above, and can be revealed only on its host");
}

Description& Description::recorded(const Json& view) {
  field("Record", fmt::format("{}, at {}", view["record"], view["time"]));
  const auto recorded = codec::read<record::Decision>(view);
  call(view, recorded);
  if (const Json* answer = view.find("answer")) field("Answer", codec::read<audit::Answer>(*answer).text());
  for (const Json& vote : view["answer"]["votes"].items()) {
    if (const Json* note = vote.find("note")) field("Note", fmt::format("{}: {}", vote["approver"], note->string()));
  }
  rules::Decision given = decision_in(view);
  given.verdict = recorded.verdict;
  return decision(given, recorded.unjudged);
}

Description& Description::request(const Json& view) {
  std::string state = fmt::format("{}, {}", view["id"], view["state"]);
  if (view["state"] == Json("pending")) {
    state += fmt::format(", {} left, {} of {} approvals", time_until(view["expires"].string()),
                         view["voters"].items().size(), view["needs"]);
  }
  const Json::Array& votes = view["votes"].items();
  if (view["state"] == Json("expired") && !votes.empty())
    state += votes.back()["state"] == Json("approved") ? ": it was approved, and not used in time"
                                                       : " before it had all its approvals";
  field("Request", fmt::format("{} (record {})", state, view["record"]));
  if (!view["conditions"].items().empty()) field("Needs", join(view["conditions"].strings(), ", and "));
  for (const Json& vote : votes) {
    field(vote["vote"] == Json("approve") ? "Approved" : "Denied",
          fmt::format("by {} at {}", vote["approver"], vote["time"]));
    if (const Json* note = vote.find("note")) field("Note", note->string());
  }
  call(view, codec::read<record::Decision>(view));
  int number = 0;
  for (const Json& step : view["steps"].items()) {
    const bool is_now = step["record"] == view["record"];
    const std::string when = is_now ? "now" : fmt::format("record {}", step["record"]);
    field(number == 0 ? "Steps" : "", fmt::format("{}. {} ({})", number + 1, step["text"], when));
    ++number;
  }
  decision(decision_in(view));
  for (const Json& offer : view["offers"].items()) field("Grant", fmt::format("{}: {}", offer["kind"], offer["text"]));
  if (!view["answers"].items().empty())
    field("Answers", fmt::format("that last, for this agent's later sessions in {} too:", view["workspace"]));
  for (const Json& answer : view["answers"].items()) field("", fmt::format("{}: {}", answer["kind"], answer["text"]));
  return *this;
}

void Description::print() const {
  for (const std::string& line : lines_) print_line(line);
}

std::string time_until(const std::string& time) {
  return format_duration(parse_time(time).value_or(TimeSpan()).first - wall_clock());
}

}  // namespace interlock::cli
