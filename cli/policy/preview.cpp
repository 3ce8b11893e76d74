// What a policy would have held of agents' past work.

#include "cli/policy/commands.h"
#include "cli/policy/past.h"
#include "setup/preview/tally.h"

namespace interlock::cli {
namespace {

using preview::Tally;

// One way to have run the agents, and what came of it.
struct Trial {
  std::string_view name;
  preview::Rehearsal rehearsal;
  Tally tally;

  std::optional<preview::Example> take(const transcripts::Step& step) {
    const std::vector<preview::Held> held = rehearsal.take(step);
    std::optional<preview::Example> example;
    if (!held.empty() && !step.is_repeat)
      example = preview::Example::of(step, held.front(), rehearsal.scanner(step.event.session));
    tally.add(step, example);
    return example;
  }

  size_t held_by(const std::string& cause) const {
    return tally.causes.contains(cause) ? tally.causes.at(cause).held : 0;
  }
};

// The causes of both, those of the most holds in `chosen` first.
std::vector<const Tally::Cause*> causes_of(const Trial& chosen, const Trial& other) {
  std::vector<const Tally::Cause*> causes;
  for (const Trial* trial : {&chosen, &other}) {
    const auto first = std::ssize(causes);
    for (const auto& [name, cause] : trial->tally.causes) {
      if (trial == &chosen || chosen.held_by(name) == 0) causes.push_back(&cause);
    }
    std::stable_sort(causes.begin() + first, causes.end(),
                     [](auto* one, auto* next) { return one->held > next->held; });
  }
  return causes;
}

Json figures_of(const Tally& tally) {
  const auto& [name, worst] = tally.worst();
  Json causes = Json::object();
  for (const auto& [cause, count] : tally.causes) causes.set(cause, count.held);
  return Json::object({{"held", tally.held},
                       {"denied", tally.denied},
                       {"per_100", Json::Decimal{tally.per_100()}},
                       {"sessions_held", tally.sessions_held()},
                       {"worst", Json::object({{"session", name}, {"calls", worst.calls}, {"held", worst.held}})},
                       {"causes", causes}});
}

void print_sessions(Trial& hooked, Trial& confined) {
  for (const auto& [name, session] : hooked.tally.sessions) {
    Json row = Json::object({{"kind", "session"}, {"session", name}, {"file", session.file}, {"calls", session.calls}});
    for (Trial* trial : {&hooked, &confined}) {
      const rules::Labels& labels = trial->rehearsal.labels(name);
      row.set(trial->name, Json::object({{"held", trial->tally.sessions.at(name).held},
                                         {"data", labels.data.level},
                                         {"untrusted", labels.untrusted.level}}));
    }
    print_json(row);
  }
}

void print_figures(const Trial& hooked, const Trial& confined, const std::vector<const Tally::Cause*>& causes) {
  std::vector<Strings> rows = {{"", "Hooked", "Confined"}};
  const auto add = [&](const std::string& label, const auto& figure) {
    rows.push_back({label, fmt::format("{:>6}", figure(hooked)), fmt::format("{:>8}", figure(confined))});
  };
  add("Calls held", [](const Trial& one) { return one.tally.held; });
  add("  for each 100", [](const Trial& one) { return one.tally.per_100(); });
  add("  denied outright", [](const Trial& one) { return one.tally.denied; });
  add("  in the worst session", [](const Trial& one) { return one.tally.worst().second.held; });
  add("Sessions with a hold", [](const Trial& one) { return one.tally.sessions_held(); });
  if (!causes.empty()) rows.push_back({"By cause"});
  for (const Tally::Cause* cause : causes)
    add("  " + cause->first.cause, [&](const Trial& one) { return one.held_by(cause->first.cause); });
  print_table(rows);
}

void print_examples(const std::vector<const Tally::Cause*>& causes) {
  for (const Tally::Cause* cause : causes) {
    const preview::Example& example = cause->first;
    print_line();
    print_line("Held by {}, for example at {}:{}", example.cause, example.file, example.line);
    print_line("    " + example.call);
    print_line("    " + example.reason);
  }
}

Result<int> show_preview(const Invocation& given) {
  std::string file;
  TRY_SET(const PolicyPtr policy, as_unavailable(chosen_policy(given, file)));
  TRY_SET(const Past past, Past::open(given, file));
  const bool grants = given.has("--grants");
  Trial hooked{"hooked", {policy, *past.workplaces, {.grants = grants}}};
  Trial confined{"confined", {policy, *past.workplaces, {.confined = true, .grants = grants}}};
  Trial& chosen = given.has("--confined") ? confined : hooked;
  Trial& other = given.has("--confined") ? hooked : confined;
  const transcripts::Gaps gaps = past.history.each_step([&](const transcripts::Step& step) {
    other.take(step);
    const std::optional<preview::Example> example = chosen.take(step);
    if (example && given.json) print_json(codec::write(*example).set("kind", "call"));
  });
  const Tally& tally = chosen.tally;
  if (tally.sessions.empty()) return unavailable("the transcripts went away while they were read; try again");

  if (given.json) {
    print_sessions(hooked, confined);
    Json summary = figures_of(tally).set("kind", "summary").set("mode", chosen.name).set("grants", grants);
    summary.set("sessions", tally.sessions.size()).set("calls", tally.calls).set("stand_ins", past.stand_ins());
    summary.set("unread_lines", gaps.lines).set("unread_files", gaps.files);
    return print_json(summary.set("hooked", figures_of(hooked.tally)).set("confined", figures_of(confined.tally))),
           kDone;
  }
  print_line("Calls: {}. Sessions: {}. Nothing was run.", tally.calls, tally.sessions.size());
  print_line();
  const std::vector<const Tally::Cause*> causes = causes_of(chosen, other);
  print_figures(hooked, confined, causes);
  print_examples(causes);
  print_line();
  if (tally.held > 0) {
    const Tally::Session& worst = tally.worst().second;
    print_line("The worst session, {}, has {} of its {} calls held: {}", chosen.name, worst.held, worst.calls,
               worst.file);
    print_line("In a reason, a record's number is a line of the transcript.");
  }
  for (const std::string& remark : past.remarks(gaps)) print_line(remark);
  print_line(
      "Confined counts the connections that a line names. What a script or an installer itself reads and connects");
  print_line("to cannot be known from a transcript, and neither can the labels that files carry. Those may add holds.");
  return kDone;
}

}  // namespace

Commands preview_commands() {
  return {Command("policy preview", "Show what a policy would have held of your past Claude Code and Codex sessions",
                  show_preview, "policy preview --confined ~/.claude/projects",
                  {policy_option(), flag("--confined", "Report on the agent in the sandbox, rather than only hooked"),
                   flag("--grants", "Take the lasting answer that is offered at each hold"),
                   operand("PATH", "Transcripts, or folders of them (else your own)", Parameter::Kind::operands)})};
}

}  // namespace interlock::cli
