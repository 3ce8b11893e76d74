#include "rules/scenarios/simulation.h"

#include "rules/arguments/arguments.h"
#include "rules/arguments/fields.h"
#include "rules/evaluate/evaluate.h"
#include "rules/evaluate/readers.h"

namespace interlock::rules {

Decision Simulation::judge(const std::string& session, const ToolCall& call, const Facts& facts, Millis now) {
  const Applicable applicable = applicable_to(*policy_, call);
  const std::vector<Destination> unvouched = needing_vouching(*policy_, applicable.targets, facts);
  SessionState state{labels(session), vouched_by(sessions_[session].vouching_texts, unvouched, labels(session))};
  tallies_.tell(applicable.rules, session, call, now, state);
  Decision decision = evaluate(*policy_, call, applicable, facts, state);
  scanner(session).mask(decision, call.args);
  return decision;
}

void Simulation::apply(const std::string& session, const ToolCall& call, const Decision& decision, int64_t record,
                       Millis now) {
  labels(session).raise(decision.raises, record);
  tallies_.add(*policy_, decision.counted, session, call, now);
}

void Simulation::report(const std::string& session, const Json& args, const Decision& decision, const Json& output,
                        int64_t record, std::optional<int64_t> applied) {
  const bool has_fields = !decision.vouching_fields.empty() || !decision.raises.sources.empty();
  const Json structured = has_fields ? structure_of(output) : Json();
  take_readers(labels(session), decision, applied.value_or(record), structured);
  const ScanResult scanned = scanner(session).inspect(as_text(output), decision.raises.data.level);
  labels(session).raise(scanned.raises, record);
  add_each_once(sessions_[session].fingerprints, scanned.fingerprints);
  if (decision.vouches)
    sessions_[session].vouching_texts.push_back(vouching_text_of(decision, args, output, structured));
}

}  // namespace interlock::rules
