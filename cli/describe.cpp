#include "cli/describe.h"

#include "audit/search/answers.h"
#include "base/time/time.h"
#include "cli/print.h"
#include "model/verdict.h"

namespace interlock::cli {
namespace {

std::string_view where_it_runs(const Json& view) {
  const bool is_confined = view["confined"].boolean();
  if (view["verdict"] == Json("allow") || view["unjudged"].boolean())
    return is_confined ? "confined to the sandbox" : "run by the agent itself";
  return is_confined ? "would be confined to the sandbox" : "would run outside the sandbox";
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

Description& Description::score(std::string_view name, const Json& score) {
  Strings origin;
  if (const Json* rule = score.find("rule")) origin.push_back("rule " + rule->string());
  if (const Json* record = score.find("record")) origin.push_back("record " + record->dump());
  const std::string cited = origin.empty() ? "" : fmt::format(" ({})", join(origin, ", "));
  return field(name, trim(fmt::format("{:<3} {}{}", score["level"].integer(), score["cause"].string(), cited)));
}

Description& Description::decision(const Json& decision) {
  const auto level = [&](std::string_view name) { return static_cast<int>(decision[name]["level"].integer()); };
  const Risk risk{level("data"), level("untrusted"), level("egress"), level("impact")};
  const std::string would =
      decision["would"].is_null() ? "" : fmt::format(" (watch mode; would {})", decision["would"]);
  const std::string verdict = decision["verdict"].string() + would;
  field("Verdict", decision["unjudged"].boolean()
                       ? "none: it ran without being judged. Afterwards the rules gave " + verdict
                       : verdict);
  field("Reason", decision["reason"].string());
  field("Score", fmt::format("{:<3} the higher of a leak, min({}, {}, {}), and of harm, min({}, {})", risk.score(),
                             risk.data, risk.untrusted, risk.egress, risk.untrusted, risk.impact));
  for (const std::string_view name : {"data", "untrusted", "egress", "impact"}) score(name, decision[name]);
  if (const Json* rules = decision.find("rules")) field("Rules", join(rules->strings(), ", "));
  for (const std::string& why : decision["opaque"].strings()) field("Opaque", why);
  Strings remedies = decision["remedies"].strings();
  const bool by_labels = risk.score() > 0 && (decision["data"].find("record") != nullptr ||
                                              decision["untrusted"].find("record") != nullptr);
  if (!remedies.empty() && by_labels)
    remedies.emplace_back("clear the session's labels: interlock sessions clear SESSION");
  for (const std::string& remedy : remedies) field("To pass", remedy);
  return *this;
}

void Description::call(const Json& view) {
  const Json& request = view["request"];
  if (const Json* host = view.find("host")) field("Host", fmt::format("{} ({})", host->string(), view["origin"]));
  field("Session", fmt::format("{}, of the agent {}", view["session"], view["agent"]));
  for (const std::string& warning : view["warnings"].strings()) field("WARNING", warning);
  field("Call", fmt::format("{}, {}, in {}", view["tool"], where_it_runs(view), view["cwd"]));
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
  call(view);
  if (const Json* answer = view.find("answer")) field("Answer", audit::answer_text(*answer));
  for (const Json& vote : view["answer"]["votes"].items()) {
    if (const Json* note = vote.find("note")) field("Note", fmt::format("{}: {}", vote["approver"], note->string()));
  }
  return decision(Json(view["decision"])
                      .set("verdict", view["verdict"])
                      .set("reason", view["reason"])
                      .set("unjudged", view["unjudged"]));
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
  call(view);
  int number = 0;
  for (const Json& step : view["steps"].items()) {
    const bool is_now = step["record"] == view["record"];
    const std::string when = is_now ? "now" : fmt::format("record {}", step["record"]);
    field(number == 0 ? "Steps" : "", fmt::format("{}. {} ({})", number + 1, step["text"], when));
    ++number;
  }
  decision(Json(view["decision"]).set("reason", view["reason"]));
  for (const Json& offer : view["offers"].items()) {
    field("Grant", fmt::format("{}: {}", offer["kind"], offer["text"]));
  }
  return *this;
}

void Description::print() const {
  for (const std::string& line : lines_) print_line(line);
}

std::string time_until(const std::string& time) {
  return format_duration(parse_time(time).value_or(TimeSpan()).first - wall_clock());
}

}  // namespace interlock::cli
