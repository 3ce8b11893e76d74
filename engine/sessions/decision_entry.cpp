#include "engine/sessions/decision_entry.h"

namespace interlock::engine {

Result<DecisionEntry> DecisionEntry::read(Store& store, int64_t index) {
  TRY_SET(const Entry entry, store.read(index));
  return of(entry);
}

Result<DecisionEntry> DecisionEntry::of(const Entry& entry) {
  const record::Record& record = entry.record;
  if (!record.is<record::Decision>())
    return unavailable("record {} is no decision; run `interlock audit verify`", record.index);
  return DecisionEntry{record.index,
                       record.time,
                       clock_of(record).value_or(0),
                       *record.as<record::Decision>(),
                       rules::DecisionPayload::from(entry.payload),
                       entry.payload.is_null()};
}

Json DecisionEntry::answer() const {
  Json answer = Json::object({{"record", index},
                              {"verdict", name_of(fields.verdict)},
                              {"call_id", fields.call_id},
                              {"risk", fields.risk.json()},
                              {"rules", fields.rules}});
  const bool has_quorum = !fields.quorum.is_plain();
  codec::put_if_set(answer, "would", fields.would, "approval", fields.approval, "grants", fields.grants, "stopped",
                    fields.stopped, "quorum", has_quorum, "reason", payload.given_reason(), "opaque",
                    payload.decision.opaque);
  codec::put_if_set(answer, "answers", fields.answers);
  return answer;
}

Result<Millis> clock_of(const record::Record& record) {
  TRY_SET(const TimeSpan time, parse_time(record.clock.empty() ? record.time : record.clock));
  return time.first;
}

}  // namespace interlock::engine
