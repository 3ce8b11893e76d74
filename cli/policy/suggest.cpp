// Drafting the policy that would have held less, from the log or from transcripts.

#include "setup/preview/suggest.h"

#include "audit/layout.h"
#include "cli/policy/commands.h"
#include "cli/policy/past.h"
#include "cli/task.h"
#include "review/replay/replay.h"

namespace interlock::cli {
namespace {

using Policies = std::vector<PolicyPtr>;

struct Advice {
  preview::Suggestions suggestions;
  std::string source;
  size_t calls = 0;
  Strings remarks;
};

// A call that was held is recorded again when it is repeated, and is still one call.
bool is_repeat(const record::Decision& decision) {
  return (!decision.approval.empty() && !decision.opens) || decision.covered_by != 0;
}

Result<Advice> advise_from_log(const Invocation& given, const PolicyPtr& policy) {
  Advice advice{.source = "log"};
  // A running daemon adds to the log between the passes.
  std::optional<int64_t> last;
  const auto pass = [&](const Policies& policies, const preview::Listener& listener) -> Result<void> {
    std::vector<review::Replay> replays(policies.begin(), policies.end());
    int64_t latest = 0;
    advice.calls = 0;
    TRY(run_task(given, "replay", Json::object(), [&](const Json& row) {
      const record::Record record = record::from_json(row);
      if (last && record.index > *last) return;
      latest = record.index;
      const auto* answer = record.as<record::Approval>();
      if (answer != nullptr && answer->vote == record::Approval::Vote::deny) listener.refused(answer->decision);
      const auto* decision = record.as<record::Decision>();
      const bool counts = decision != nullptr && !is_repeat(*decision) && !row["content"].is_null();
      if (counts) ++advice.calls;
      for (size_t i = 0; i < replays.size(); ++i) {
        replays[i].take(record, row["content"], [&](const review::Replay::Judged& judged) {
          // What a grant let pass troubled nobody.
          if (!counts || !decision->grants.empty()) return;
          const preview::Held held{judged.call, judged.facts, judged.decision};
          if (held.verdict() != Verdict::allow) listener.held(i, record.index, held, judged.scanner);
        });
      }
    }));
    if (!last && replays.front().unread() > 0)
      advice.remarks.push_back(
          fmt::format("Left out as erased or damaged: {} of the calls.", replays.front().unread()));
    last = last.value_or(latest);
    return {};
  };
  TRY_SET(advice.suggestions, preview::suggest(policy, pass));
  return advice;
}

Result<Advice> advise_from_transcripts(const Invocation& given, const PolicyPtr& policy, const std::string& file) {
  TRY_SET(const Past past, Past::open(given, file));
  Advice advice{.source = "transcripts"};
  std::map<std::string, size_t> last_lines;  // an agent that is running adds to its transcript between the passes
  bool is_first = true;
  const auto pass = [&](const Policies& policies, const preview::Listener& listener) -> Result<void> {
    std::vector<preview::Rehearsal> rehearsals;
    for (const PolicyPtr& one : policies)
      rehearsals.emplace_back(one, *past.workplaces, preview::Rehearsal::Manner{.confined = given.has("--confined")});
    std::map<std::pair<std::string, std::string>, int64_t> numbers;  // by file and call id
    int64_t calls = 0;
    const transcripts::Gaps gaps = past.history.each_step([&](const transcripts::Step& step) {
      const hooks::Event& event = step.event;
      if (is_first) last_lines[event.transcript] = step.line;
      if (step.line > last_lines[event.transcript]) return;
      const bool counts = event.kind == hooks::Event::Kind::before && !step.is_repeat;
      if (counts) numbers[{event.transcript, event.call_id}] = ++calls;
      if (step.was_refused) listener.refused(numbers[{event.transcript, event.call_id}]);
      for (size_t i = 0; i < rehearsals.size(); ++i) {
        for (const preview::Held& held : rehearsals[i].take(step)) {
          if (counts) listener.held(i, calls, held, rehearsals[i].scanner(event.session));
        }
      }
    });
    advice.calls = calls;
    if (std::exchange(is_first, false)) advice.remarks = past.remarks(gaps);
    return {};
  };
  TRY_SET(advice.suggestions, preview::suggest(policy, pass));
  return advice;
}

Result<Advice> advise(const Invocation& given, const PolicyPtr& policy, const std::string& file) {
  const bool has_log = given.has_daemon() || exists(audit::database_path(given.home.path));
  if (has_log && !given.has("PATH") && !given.has("--confined")) {
    Result<Advice> advice = advise_from_log(given, policy);
    if (!advice || advice->calls > 0) return advice;
  }
  return advise_from_transcripts(given, policy, file);
}

std::string text_of_advice(const Advice& advice, size_t removed, const std::string& file) {
  using preview::as_comment;
  const preview::Suggestions& suggestions = advice.suggestions;
  std::string text = as_comment(
      fmt::format("Of {} calls in the {}, the policy holds {}.", advice.calls, advice.source, suggestions.held));
  text += as_comment(removed == 0 ? "There is nothing narrow to suggest."
                                  : fmt::format("Judged again with these lines, it holds {} fewer. Nothing is applied: "
                                                "copy those that you want into {}.",
                                                removed, file));
  for (const std::string& remark : advice.remarks) text += as_comment(remark);
  std::vector<preview::Noted> noted;
  noted.reserve(suggestions.chosen.size());
  for (const auto& [draft, removes] : suggestions.chosen)
    noted.push_back({draft, fmt::format("Removes {}. What you give up: {}", removes, draft.gives_up())});
  text += preview::as_toml(noted);

  constexpr size_t kMaxCauses = 8;
  std::vector<std::pair<std::string, size_t>> left(suggestions.remaining.begin(), suggestions.remaining.end());
  std::ranges::stable_sort(left, std::greater(), [](const auto& one) { return one.second; });
  if (!left.empty()) text += "\n" + as_comment("Most of what stays held is held by:");
  left.resize(std::min(left.size(), kMaxCauses));
  for (const auto& [cause, count] : left) text += as_comment(fmt::format("{}: {}", cause, count));
  return text;
}

Result<int> show_suggestions(const Invocation& given) {
  std::string file;
  TRY_SET(const PolicyPtr policy, as_unavailable(chosen_policy(given, file)));
  TRY_SET(const Advice advice, advise(given, policy, file));
  size_t removed = 0;
  for (const auto& [draft, removes] : advice.suggestions.chosen) {
    removed += removes;
    if (!given.json) continue;
    const std::string toml = preview::as_toml({{draft, draft.gives_up()}});
    print_json(Json::object({{"kind", "suggestion"},
                             {"name", draft.name},
                             {"removes", removes},
                             {"gives_up", draft.gives_up()},
                             {"toml", toml}}));
  }
  const std::string text = text_of_advice(advice, removed, file);
  if (!given.json) return fmt::print("{}", text), kDone;
  Json summary =
      Json::object({{"kind", "summary"}, {"source", advice.source}, {"calls", advice.calls}, {"toml", text}});
  return print_json(summary.set("held", advice.suggestions.held).set("removed", removed)), kDone;
}

}  // namespace

Commands suggest_commands() {
  return {Command(
      "policy suggest", "Draft the few lines of policy that would remove the most holds; nothing is applied",
      show_suggestions, "policy suggest ~/.claude/projects",
      {policy_option(), flag("--confined", "From transcripts, as if the agent had run in the sandbox"),
       operand("PATH", "Transcripts, or folders of them (else the log, else your own)", Parameter::Kind::operands)})};
}

}  // namespace interlock::cli
