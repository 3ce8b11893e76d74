#include "engine/repeats.h"

namespace interlock::engine {

Result<bool> answer_repeat(audit::Log& log, const rules::Policy& policy, Judgement& judgement) {
  using Stage = CallState::Stage;
  const Session& session = judgement.session;
  if (judgement.state.id.empty()) return false;
  TRY_SET(const std::optional<CallState> earlier, Calls(log.database()).find(session.id, judgement.state.id));
  if (!earlier) return false;
  if (earlier->identity != judgement.state.identity) {
    return invalid("the call id \"{}\" was used for a different call in this session; give each call its own",
                   earlier->id);
  }
  if (earlier->stage == Stage::not_run || earlier->stage == Stage::reported) return false;

  TRY_SET(Entry decision, Entry::read(log, earlier->decision));
  if (earlier->stage == Stage::allowed) {
    const bool risk_rose =
        session.labels.data.level > earlier->data || session.labels.untrusted.level > earlier->untrusted;
    if (risk_rose || log.now() >= earlier->expires || decision.envelope["policy"].string() != policy.hash) return false;
  }
  judgement.answer = answer_of(decision);
  if (earlier->stage == Stage::finished) {
    TRY_SET(const Entry outcome, Entry::read(log, earlier->outcome));
    judgement.answer = answer_of(decision, outcome);
  }
  judgement.answer.set("replayed", true);
  if (earlier->stage == Stage::running) judgement.next = Judgement::Next::join;
  judgement.state = *earlier;
  judgement.entry = std::move(decision);
  TRY(Sessions(log).record(session, "replay",
                           Json::object({{"call_id", earlier->id}, {"decision", earlier->decision}})));
  return true;
}

}  // namespace interlock::engine
