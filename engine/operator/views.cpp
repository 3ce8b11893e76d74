#include "engine/operator/views.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/os/user.h"
#include "base/text/diff.h"
#include "engine/consent/grants.h"
#include "engine/consent/voting.h"
#include "engine/sessions/memory.h"
#include "rules/evaluate/lookalike.h"
#include "rules/evaluate/offers.h"
#include "rules/evaluate/wording.h"

namespace interlock::engine {
namespace {

constexpr size_t kListedCallBytes = 200;
constexpr size_t kListedDestinations = 3;
constexpr size_t kListedAddressBytes = 100;
constexpr size_t kMaskedBytes = 16 << 10;
constexpr size_t kContextLines = 3;
constexpr size_t kMaxComparedBytes = 1 << 20;

Result<rules::Scanner> scanner_for(Store& store, const DecisionEntry& decision) {
  TRY_SET(const std::optional<Session> session, store.sessions.find(decision.caller()));
  if (!session) return unavailable("the database has lost the session of record {}", decision.index);
  return scanner_of(store, *session);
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
void add_destinations(Json& view, const DecisionEntry& decision, const rules::Scanner& scanner) {
  Strings labels;
  for (const rules::Part& part : decision.payload.facts.parts) {
    for (const rules::Destination& destination : part.destinations) add_once(labels, listed_label(destination));
  }
  if (labels.size() > kListedDestinations) {
    view.set("more_destinations", labels.size() - kListedDestinations);
    labels.resize(kListedDestinations);
  }
  view.set("destinations", scanner.masked(Json(labels)));
}

bool hides_shell_syntax(const Json& request, const Json& shown) {
  const auto count = [](const Json& one) {
    return std::ranges::count_if(one["args"]["command"].string(), [](char c) { return contains(";|&`$<>", c); });
  };
  return count(shown) < count(request);
}

Json heading_of(const DecisionEntry& decision) {
  const record::Decision& fields = decision.fields;
  Json view = decision.answer().set("time", decision.time).set("cwd", decision.payload.facts.places.cwd);
  view.set("agent", fields.subject.agent).set("session", fields.subject.session);
  return view.set("tool", fields.tool).set("confined", fields.confined);
}

void add_state(Json& view, const approvals::Request& request, Millis now) {
  view.set("id", request.id).set("state", name_of(request.state_at(now))).set("expires", format_time(request.expires));
  view.set("needs", request.terms.quorum.people()).set("voters", request.voters);
}

// This page, then this secret, now this destination.
Json steps_to(Store& store, const DecisionEntry& decision) {
  const rules::Decision& scores = decision.payload.decision;
  Json::Array steps;
  const auto add = [&](std::string_view kind, const rules::Score& score) {
    if (score.level == 0) return;
    const int64_t index = score.record < 0 ? decision.index : score.record;
    // The call is still worth showing if that record has been lost from a damaged log.
    const Result<record::Record> cause = store.log.read(index);
    if (!cause) return;
    steps.push_back(Json::object(
        {{"kind", kind}, {"text", score.cause}, {"level", score.level}, {"record", index}, {"time", cause->time}}));
  };
  add("untrusted", scores.untrusted);
  add("data", scores.data);
  std::ranges::stable_sort(steps, {}, [](const Json& step) { return step["record"].integer(); });
  add("call", scores.egress.level >= scores.impact.level ? scores.egress : scores.impact);
  return steps;
}

// Read with the agent's own rights. Nothing if it is no text of a size to compare.
std::optional<std::string> present_text(const DecisionEntry& decision, const std::string& path, bool& is_new) {
  const ActingAs agent(decision.caller().connected_user());
  struct stat status{};
  is_new = ::stat(path.c_str(), &status) != 0 && errno == ENOENT;
  if (is_new) return "";
  if (!S_ISREG(status.st_mode)) return {};
  const Fd file = open_without_links(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  const Result<std::string> text = read_all(file.get(), kMaxComparedBytes, path);
  return text && is_utf8(*text) ? std::optional(*text) : std::nullopt;
}

Json diff_of(const DecisionEntry& decision, const std::function<std::string(std::string_view)>& shown) {
  const Json& content = decision.payload.request.args["content"];
  const rules::Facts& facts = decision.payload.facts;
  if (decision.fields.tool != kWriteTool || !content.is_string() || content.string().size() > kMaxComparedBytes ||
      facts.parts.empty() || facts.parts[0].files.empty() || !facts.parts[0].files[0].known) {
    return {};
  }
  const std::string& path = facts.parts[0].files[0].path;
  bool is_new = false;
  const std::optional<std::string> before = present_text(decision, path, is_new);
  if (!before) return {};
  // That only a part is replaced is the agent's word, so then every line that it gives is shown.
  const std::string& part = decision.payload.request.args["replaces"].string();
  const bool is_edit = !part.empty() && contains(*before, part);
  const Json lines = json_array(
      diff_lines(shown(is_edit ? part : *before), shown(content.string()), is_edit ? kEveryLine : kContextLines),
      [](const DiffLine& line) { return Json::object({{"op", std::string(1, line.op)}, {"text", line.text}}); });
  return Json::object({{"path", shown(path) + (is_edit ? " (one part of it, the agent says)" : "")},
                       {"is_new", is_new},
                       {"lines", lines}});
}

}  // namespace

Result<Json> decision_view(Store& store, const rules::Policy& policy, const DecisionEntry& decision, bool reveal) {
  if (decision.is_erased) return invalid("the call in record {} has been erased", decision.index);
  TRY_SET(const rules::Scanner scanner, scanner_for(store, decision));
  const Json steps = steps_to(store, decision);
  Json request = codec::write(decision.payload.request);
  request.erase("definition");
  if (decision.payload.definition) request.set("definition", *decision.payload.definition);
  const Json shown = reveal ? request : scanner.masked(request);
  Json view = heading_of(decision).set("request", shown).set("masked", shown != request).set("steps", steps);
  Strings warnings = rules::warnings_about(policy, shown);
  if (hides_shell_syntax(request, shown))
    warnings.emplace_back("what is masked has shell syntax in it, and may be a command; reveal it first");
  return view.set("warnings", warnings).set("decision", codec::write(decision.payload.decision));
}

Result<Json> request_summary(Store& store, const approvals::Request& request) {
  TRY_SET(const DecisionEntry decision, DecisionEntry::read(store, request.record));
  TRY_SET(const rules::Scanner scanner, scanner_for(store, decision));
  const Json args = beginnings_of(decision.payload.request.args);
  const Json masked = scanner.masked(args);
  Json view = heading_of(decision).set("masked", masked != args);
  add_state(view, request, store.log.now());
  add_destinations(view, decision, scanner);
  return view.set("call", shorten(call_line(decision.fields.tool, masked), kListedCallBytes));
}

Result<Json> request_view(Store& store, const rules::Policy& policy, const approvals::Request& request,
                          const Approver& viewer, bool reveal) {
  TRY_SET(const DecisionEntry decision, DecisionEntry::read(store, request.record));
  TRY_SET(Json view, decision_view(store, policy, decision, reveal));
  add_state(view, request, store.log.now());
  TRY_SET(const Ballot ballot, ballot_for(store, request));
  TRY_SET(const std::vector<CastVote> votes, votes_on(store, request));
  view.set("votes", codec::write(votes));
  view.set("ballot", codec::write(ballot))
      .set("conditions", request.terms.quorum.conditions())
      .set("offers", Json::Array())
      .set("answers", Json::Array());
  if (request.state_at(store.log.now()) != approvals::State::pending) return view;

  TRY_SET(const rules::Scanner scanner, scanner_for(store, decision));
  // The file's own text is not the agent's to have shown, so it is never revealed.
  const auto masked = [&](std::string_view text) { return scanner.masked(text); };
  if (const Json diff = diff_of(decision, masked); !diff.is_null()) view.set("diff", diff);
  if (decision.fields.policy == policy.hash) {
    view.set("offers", json_array(offers_for(decision.payload.grounds), [&](const Offer& offer) {
               return Json::object({{"kind", offer.kind}, {"text", masked(offer.text)}});
             }));
    const rules::Places& places = decision.payload.facts.places;
    view.set("answers", json_array(decision.payload.grounds.answers, [&](const rules::LastingAnswer& answer) {
               return Json::object({{"kind", answer.name}, {"text", masked(rules::show_answer(answer, places))}});
             }));
    view.set("workspace", places.workspace);
  }
  TRY_SET(const Roster roster, store.approvers.load());
  TRY_SET(const bool is_owner, store.agents.is_owner(viewer, decision.caller()));
  const std::string objection = objection_to_voter(roster, request, is_owner, viewer);
  return objection.empty() ? view : view.set("cannot_approve", objection);
}

Json session_summary(const Session& session) {
  Json view = session.labels_json();
  codec::write_into(view, session.caller.subject());
  return view;
}

}  // namespace interlock::engine
