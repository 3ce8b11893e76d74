#include "engine/operator/views.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "approvals/people/approvers.h"
#include "base/os/user.h"
#include "base/text/diff.h"
#include "engine/agents/agents.h"
#include "engine/consent/voting.h"
#include "rules/evaluate/lookalike.h"
#include "rules/evaluate/wording.h"
#include "rules/facts/payload.h"

namespace interlock::engine {
namespace {

using audit::Log;

constexpr size_t kListedCallBytes = 200;
constexpr size_t kListedDestinations = 3;
constexpr size_t kListedAddressBytes = 100;
constexpr size_t kMaskedBytes = 16 << 10;
constexpr size_t kContextLines = 3;
constexpr size_t kMaxComparedBytes = 1 << 20;

Result<rules::Scanner> scanner_for(Log& log, const Entry& decision) {
  TRY_SET(const std::optional<Session> session, Sessions(log).find(decision.caller()));
  if (!session) return unavailable("the database has lost the session of record {}", decision.index());
  return Sessions(log).scanner(*session);
}

// Looking for secrets in megabytes that will not be shown would hold up the whole queue. What is kept is still far
// longer than a line, so that no secret in the line is cut short of being recognised.
Json beginnings_of(const Json& args) {
  Json cut = Json::object();
  for (const auto& [name, value] : args.members()) {
    cut.set(name, value.string().size() > kMaskedBytes ? shorten(value.string(), kMaskedBytes) : value);
  }
  return cut;
}

// A line is cut short, so what the call is aimed at goes first, and a long value after the short ones.
std::string call_line(const std::string& tool, const Json& args) {
  if (tool == kWriteTool && args["path"].is_string()) return fmt::format("{} {}", tool, args["path"].string());
  if (args.members().size() < 2) return rules::show_call(tool, args);
  Strings members;
  for (const auto& [name, value] : args.members()) members.push_back(Json(name).dump() + ":" + value.dump());
  std::ranges::stable_sort(members, {}, [](const std::string& member) {
    return member.starts_with(R"("url":)") || member.starts_with(R"("command":)") ? 0 : member.size();
  });
  return fmt::format("{} {{{}}}", tool, join(members, ","));
}

// Whole or not at all, since the start of an address can be made to look like another.
std::string listed_label(const rules::Destination& destination) {
  if (destination.endpoint()) return destination.label();
  const bool is_unknown = destination.kind == rules::Destination::Kind::unknown;
  if (destination.text.size() > kListedAddressBytes)
    return is_unknown ? "an address that is not understood" : "an address too long to list";
  return destination.text + (is_unknown ? " (unresolved)" : "");
}

// From the facts, since the call's own text can bury a host in a long URL or a long line.
void add_destinations(Json& view, const Entry& decision, const rules::Scanner& scanner) {
  Strings labels;
  for (const rules::Part& part : codec::read<rules::Facts>(decision.payload["facts"]).parts) {
    for (const rules::Destination& destination : part.destinations) add_once(labels, listed_label(destination));
  }
  if (labels.size() > kListedDestinations) {
    view.set("more_destinations", labels.size() - kListedDestinations);
    labels.resize(kListedDestinations);
  }
  view.set("destinations", scanner.masked(Json(labels)));
}

bool hides_shell_syntax(const Json& request, const Json& shown) {
  const auto marks = [](const Json& one) {
    return std::ranges::count_if(one["args"]["command"].string(), [](char c) { return contains(";|&`$<>", c); });
  };
  return marks(shown) < marks(request);
}

Json heading_of(const Entry& decision) {
  Json view = answer_of(decision);
  for (const std::string_view key : {"time", "agent", "session", "tool", "confined"})
    view.set(key, decision.envelope[key]);
  return view.set("cwd", decision.payload["facts"]["cwd"]);
}

void add_state(Json& view, const approvals::Request& request, Millis now) {
  view.set("id", request.id).set("state", name_of(request.state_at(now))).set("expires", format_time(request.expires));
  view.set("needs", request.terms.quorum.people()).set("voters", request.voters);
}

// This page, then this secret, now this destination.
Json steps_to(Log& log, const Entry& decision) {
  const Json& scores = decision.payload["decision"];
  Json::Array steps;
  const auto add = [&](std::string_view kind, const Json& score) {
    if (score["level"].integer() == 0) return;
    const int64_t record = score["record"].is_null() ? decision.index() : score["record"].integer();
    // The call is still worth showing if that record has been lost from a damaged log.
    const Json envelope = log.envelope(record).value_or(Json());
    if (envelope.is_null()) return;
    steps.push_back(Json::object({{"kind", kind},
                                  {"text", score["cause"]},
                                  {"level", score["level"]},
                                  {"record", record},
                                  {"time", envelope["time"]}}));
  };
  add("untrusted", scores["untrusted"]);
  add("data", scores["data"]);
  std::ranges::stable_sort(steps, {}, [](const Json& step) { return step["record"].integer(); });
  add("call", scores[scores["egress"]["level"].integer() >= scores["impact"]["level"].integer() ? "egress" : "impact"]);
  return steps;
}

// Read with the agent's own rights. Nothing if it is no text of a size to compare.
std::optional<std::string> present_text(const Entry& decision, const std::string& path, bool& is_new) {
  const ActingAs agent(decision.caller().connected_user());
  struct stat status{};
  is_new = ::stat(path.c_str(), &status) != 0 && errno == ENOENT;
  if (is_new) return "";
  if (!S_ISREG(status.st_mode)) return {};
  const Fd file = open_without_links(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  const Result<std::string> text = read_all(file.get(), kMaxComparedBytes, path);
  return text && is_utf8(*text) ? std::optional(*text) : std::nullopt;
}

Json diff_of(const Entry& decision, const std::function<std::string(std::string_view)>& shown) {
  const Json& content = decision.payload["request"]["args"]["content"];
  const rules::Facts facts = codec::read<rules::Facts>(decision.payload["facts"]);
  if (decision.envelope["tool"] != Json(kWriteTool) || !content.is_string() ||
      content.string().size() > kMaxComparedBytes || facts.parts.empty() || facts.parts[0].files.empty() ||
      !facts.parts[0].files[0].known) {
    return {};
  }
  const std::string& path = facts.parts[0].files[0].path;
  bool is_new = false;
  const std::optional<std::string> before = present_text(decision, path, is_new);
  if (!before) return {};
  // That only a part is replaced is the agent's word, so then every line that it gives is shown.
  const std::string& part = decision.payload["request"]["args"]["replaces"].string();
  const bool is_edit = !part.empty() && contains(*before, part);
  const Json lines = json_array(
      diff_lines(shown(is_edit ? part : *before), shown(content.string()), is_edit ? kEveryLine : kContextLines),
      [](const DiffLine& line) { return Json::object({{"op", std::string(1, line.op)}, {"text", line.text}}); });
  return Json::object({{"path", shown(path) + (is_edit ? " (one part of it, the agent says)" : "")},
                       {"is_new", is_new},
                       {"lines", lines}});
}

}  // namespace

Result<Json> decision_view(Log& log, const rules::Policy& policy, const Entry& decision, bool reveal) {
  if (decision.payload.is_null()) return invalid("the call in record {} has been erased", decision.index());
  TRY_SET(const rules::Scanner scanner, scanner_for(log, decision));
  const Json steps = steps_to(log, decision);
  Json request = decision.payload["request"];
  request.erase("definition");
  if (const Json* changed = decision.payload.find("definition")) request.set("definition", *changed);
  const Json shown = reveal ? request : scanner.masked(request);
  Json view = heading_of(decision).set("request", shown).set("masked", shown != request).set("steps", steps);
  Strings warnings = rules::warnings_about(policy, shown);
  if (hides_shell_syntax(request, shown))
    warnings.emplace_back("what is masked has shell syntax in it, and may be a command; reveal it first");
  return view.set("warnings", warnings).set("decision", decision.payload["decision"]);
}

Result<Json> request_summary(Log& log, const approvals::Request& request) {
  TRY_SET(const Entry decision, Entry::read(log, request.record));
  TRY_SET(const rules::Scanner scanner, scanner_for(log, decision));
  const Json args = beginnings_of(decision.payload["request"]["args"]);
  const Json masked = scanner.masked(args);
  Json view = heading_of(decision).set("masked", masked != args);
  add_state(view, request, log.now());
  add_destinations(view, decision, scanner);
  return view.set("call", shorten(call_line(view["tool"].string(), masked), kListedCallBytes));
}

Result<Json> request_view(Log& log, const rules::Policy& policy, const approvals::Request& request,
                          const Approver& viewer, bool reveal) {
  TRY_SET(const Entry decision, Entry::read(log, request.record));
  TRY_SET(Json view, decision_view(log, policy, decision, reveal));
  add_state(view, request, log.now());
  TRY_SET(const Json ballot, ballot_for(log, request));
  TRY_SET(Json votes, votes_on(log, request));
  view.set("votes", std::move(votes));
  view.set("ballot", ballot).set("conditions", request.terms.quorum.conditions()).set("offers", Json::Array());
  if (request.state_at(log.now()) != approvals::State::pending) return view;

  TRY_SET(const rules::Scanner scanner, scanner_for(log, decision));
  // The file's own text is not the agent's to have shown, so it is never revealed.
  const auto masked = [&](std::string_view text) { return scanner.masked(text); };
  if (const Json diff = diff_of(decision, masked); !diff.is_null()) view.set("diff", diff);
  if (decision.envelope["policy"].string() == policy.hash) {
    view.set("offers",
             json_array(offers_for(codec::read<rules::Grounds>(decision.payload["grounds"])), [&](const Offer& offer) {
               return Json::object({{"kind", offer.kind}, {"text", masked(offer.text)}});
             }));
  }
  TRY_SET(const Roster roster, approvals::Approvers(log.database()).load());
  TRY_SET(const bool is_owner, owns(log, viewer, decision.caller()));
  const std::string objection = objection_to_voter(roster, request, is_owner, viewer);
  return objection.empty() ? view : view.set("cannot_approve", objection);
}

Json session_view(const Session& session) {
  Json view = session.caller.fields().set("workspace", session.workspace).set("labels", codec::write(session.labels));
  return view.set("data", session.labels.data.level).set("untrusted", session.labels.untrusted.level);
}

}  // namespace interlock::engine
