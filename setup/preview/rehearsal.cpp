#include "setup/preview/rehearsal.h"

#include <fcntl.h>

#include "base/os/path_overlay.h"
#include "rules/arguments/fields.h"
#include "rules/gather/gather.h"
#include "rules/gather/repositories.h"
#include "rules/shell/git/git_files.h"
#include "setup/preview/line_effects.h"

namespace interlock::preview {
namespace {

using transcripts::Step;
using Kind = hooks::Event::Kind;

// A hook refuses what it or the daemon cannot judge.
Held refused(ToolCall call, const Error& error, const rules::Scanner& scanner) {
  Held held{std::move(call), {}, {.verdict = Verdict::deny, .reason = error.message}};
  scanner.mask(held.decision, held.call.args);
  return held;
}

// The first does the most. Which description of a tool is true, only a person can say.
std::optional<rules::LastingAnswer> usual_choice(const rules::LastingAnswers& offers) {
  if (offers.empty() || offers.front().kind == rules::LastingAnswer::Kind::tool) return {};
  return offers.front();
}

// Watch mode would offer nothing.
PolicyPtr enforcing(const rules::Policy& policy) {
  auto copy = std::make_shared<rules::Policy>(policy);
  copy->watch = false;
  return copy;
}

// Reasons cite the transcript's lines in the place of records.
int64_t record_of(const Step& step) { return static_cast<int64_t>(step.line); }

}  // namespace

Rehearsal::Rehearsal(const PolicyPtr& policy, const Workplaces& workplaces, Manner manner)
    : policy_(enforcing(*policy)), workplaces_(workplaces), manner_(manner), simulation_(policy_) {}

Rehearsal::Session& Rehearsal::session_of(const Step& step) {
  const auto [found, is_new] = sessions_.try_emplace(step.event.session);
  Session& session = found->second;
  if (const auto origin = sessions_.find(step.forked_from); is_new && origin != sessions_.end()) {
    session = origin->second;
    simulation_.fork(step.event.session, step.forked_from);
  }
  if (session.place.places.workspace.empty() && !step.event.cwd.empty()) {
    Workplace place = workplaces_.at(step.event.cwd);
    // An agent that was started in a home folder gets the first repository that it works in.
    const bool is_fit =
        session.place.places.home.empty() || !place.stand_in.empty() || exists(place.places.workspace + "/.git");
    if (is_fit) session.place = std::move(place);
  }
  if (!step.branch.empty() && !(step.is_first_branch && session.branch))
    session.branch = step.branch == "HEAD" ? "" : step.branch;
  return session;
}

Held Rehearsal::judge(const Step& step, const ToolCall& call, const rules::Places& places) {
  const std::string& session = step.event.session;
  Result<rules::Facts> facts = rules::gather(*policy_, call, places, scanner(session));
  if (!facts) return refused(call, facts.error(), scanner(session));
  rules::Decision decision = simulation_.judge(session, call, *facts, step.time);
  std::optional<rules::LastingAnswer> offer;
  if (manner_.grants && decision.verdict == Verdict::ask)
    offer = usual_choice(simulation_.offers(session, call, *facts, step.time));
  simulation_.apply(session, call, decision, record_of(step), step.time);
  return {call, std::move(*facts), std::move(decision), std::move(offer)};
}

void Rehearsal::use_tool(const Step& step, Session& session, OpenUse& use) {
  const hooks::Event& event = step.event;
  rules::Places places = session.place.places;
  const std::string& stand_in = session.place.stand_in;
  const Fd folder(stand_in.empty() ? -1 : ::open(stand_in.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  const PathOverlay overlay(places.workspace, folder.get());
  if (!session.remotes && !places.workspace.empty()) session.remotes = rules::remotes_of(places.workspace, places.home);
  places.remotes = session.remotes.value_or(rules::Remotes());
  const rules::shell::AssumedBranch branch(places.workspace, session.branch);

  const Result<std::vector<hooks::Call>> calls = hooks::calls_of(event);
  if (!calls) {
    use.held.push_back(refused({"default", event.tool, event.input}, calls.error(), scanner(event.session)));
    return;
  }
  for (const hooks::Call& part : *calls) {
    places.cwd = resolve_path(part.cwd);
    Held judged = judge(step, {"default", part.tool, part.args, manner_.confined}, places);
    use.parts.push_back({judged.call, judged.decision, record_of(step)});
    if (std::optional<std::string> next = branch_after(judged.facts)) session.branch = std::move(next);
    const std::vector<ToolCall> connections = manner_.confined ? connections_of(judged.facts) : std::vector<ToolCall>();
    // Approving a line covers the connections that it names.
    const bool is_covered = judged.verdict() != Verdict::allow;
    if (is_covered) use.held.push_back(std::move(judged));
    for (const ToolCall& connection : connections) {
      Held made = judge(step, connection, places);
      if (made.verdict() > (is_covered ? Verdict::ask : Verdict::allow)) use.held.push_back(std::move(made));
    }
  }
  std::ranges::stable_sort(use.held, std::greater(), &Held::verdict);
}

void Rehearsal::take_result(const Step& step) {
  const hooks::Event& event = step.event;
  const auto open = open_.extract({event.transcript, event.call_id});
  if (!open || step.was_refused) return;
  OpenUse& use = open.mapped();
  // Only now is it known that the call was approved.
  for (const Held& held : use.held) {
    if (held.offer) simulation_.take(event.session, held.call, held.facts, *held.offer);
  }
  const std::string text = hooks::output_text(event.output);
  for (OpenUse::Part& part : use.parts) {
    // As a hook has it: the output goes with each part that is more than a write.
    if (&part != &use.parts.back() && part.call.args.find("content") != nullptr) continue;
    rules::Decision& decision = part.decision;
    // As the daemon has it: an error, or whatever is reported from a sandbox, is not believed.
    if (event.failed || manner_.confined) {
      decision.vouches = false;
      for (rules::Source& source : decision.raises.sources) source.awaited.clear();
    }
    const bool has_fields = !is_built_in(part.call.tool) && text.size() <= rules::kMaxStructuredBytes;
    const Json fields = has_fields ? rules::fields_to_report(event.output) : Json();
    simulation_.report(event.session, part.call.args, decision, fields.is_null() ? Json(text) : fields, part.record);
  }
}

std::vector<Held> Rehearsal::take(const Step& step) {
  const hooks::Event& event = step.event;
  if (event.kind == Kind::after) return take_result(step), std::vector<Held>();
  Session& session = session_of(step);
  if (!event.user_prompt.empty()) simulation_.prompt(event.session, event.user_prompt);
  if (event.kind != Kind::before) return {};
  OpenUse& use = open_[{event.transcript, event.call_id}] = {};
  use_tool(step, session, use);
  return use.held;
}

}  // namespace interlock::preview
