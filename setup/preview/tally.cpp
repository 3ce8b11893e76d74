#include "setup/preview/tally.h"

#include "rules/evaluate/wording.h"

namespace interlock::preview {

Example Example::of(const transcripts::Step& step, const Held& held, const rules::Scanner& scanner) {
  constexpr size_t kShownBytes = 200;
  // Masked before it is cut, since half a secret is no longer found.
  const auto shown = [&](std::string_view text) { return shorten(scanner.masked(text), kShownBytes); };
  return {step.event.session,
          step.event.transcript,
          step.line,
          shown(step.event.tool),
          shown(rules::show_call(held.call.tool, scanner.masked(held.call.args))),
          held.verdict(),
          shown(held.cause()),
          held.decision.reason};
}

void Tally::add(const transcripts::Step& step, const std::optional<Example>& example) {
  if (step.is_repeat || step.event.kind == hooks::Event::Kind::after) return;
  Session& session = sessions.try_emplace(step.event.session, Session{step.event.transcript}).first->second;
  if (step.event.kind != hooks::Event::Kind::before) return;
  ++calls;
  ++session.calls;
  if (!example) return;
  ++held;
  ++session.held;
  if (example->verdict == Verdict::deny) ++denied;
  ++causes.try_emplace(example->cause, Cause{0, *example}).first->second.held;
}

std::string Tally::per_100() const {
  return fmt::format("{:.2f}", calls == 0 ? 0.0 : 100.0 * static_cast<double>(held) / static_cast<double>(calls));
}

size_t Tally::sessions_held() const {
  return std::ranges::count_if(sessions, [](const auto& one) { return one.second.held > 0; });
}

const std::pair<const std::string, Tally::Session>& Tally::worst() const {
  return *std::ranges::max_element(sessions, {}, [](const auto& one) { return one.second.held; });
}

}  // namespace interlock::preview
