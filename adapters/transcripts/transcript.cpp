#include "adapters/transcripts/transcript.h"

#include "adapters/json_outline.h"

namespace interlock::transcripts {

Result<Steps> Transcript::steps_of(const Lines::Line& line) {
  if (line.is_too_long) return invalid("the line is over {} MiB", kMaxLineBytes >> 20);
  if (trim(without_bom(line.text)).empty()) return Steps();
  if (count_json_values(line.text) > adapters::kMaxRelayedValues)
    return invalid("the line has over {} values", adapters::kMaxRelayedValues);
  TRY_SET(const Json entry, Json::parse(line.text, adapters::kMaxRelayedDepth));
  if (!entry["type"].is_string()) return invalid("the line is no entry of a transcript");
  if (const Result<TimeSpan> time = parse_time(entry["timestamp"].string())) time_ = time->first;
  TRY_SET(Steps steps, CodexRollout::is_entry(entry) ? codex_.steps(entry) : claude_steps(entry));
  for (Step& step : steps) {
    if (step.event.kind == hooks::Event::Kind::before && step.event.cwd.empty())
      return invalid("the call names no folder");
    step.event.transcript = path_;
    step.time = time_;
    step.line = lines_.number();
  }
  return steps;
}

std::optional<Step> Transcript::next(Gaps& gaps) {
  while (ready_.empty()) {
    const Result<std::optional<Lines::Line>> line = lines_.next();
    if (!line) gaps.note(gaps.files, line.error().message);
    if (!line || !*line) return {};
    Result<Steps> steps = steps_of(**line);
    if (steps) {
      std::ranges::move(*steps, std::back_inserter(ready_));
    } else {
      gaps.note(gaps.lines, fmt::format("{}:{}: {}", path_, lines_.number(), steps.error().message));
    }
  }
  Step step = std::move(ready_.front());
  ready_.pop_front();
  return step;
}

}  // namespace interlock::transcripts
