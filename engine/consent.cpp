#include "engine/consent.h"

namespace interlock::engine {
namespace {

using approvals::Request;
using approvals::State;

approvals::Terms terms_of(const rules::Decision& decision) {
  // The rules behind the labels are left out, since the levels stand for those.
  Strings rules = decision.rules;
  std::erase(rules, decision.data.rule);
  std::erase(rules, decision.untrusted.rule);
  std::ranges::sort(rules);
  return {decision.data.level, decision.untrusted.level, decision.approvals, join(rules, "\n")};
}

Result<Consent> refusal(audit::Log& log, const Request& request, const rules::Decision& decision) {
  TRY_SET(const std::string note, note_of(log, request));
  return Consent{Verdict::deny,
                 fmt::format("a person refused this{}: {}",
                             note.empty() ? "" : fmt::format(" (\"{}\")", printable(note)), decision.reason),
                 request.id};
}

}  // namespace

Result<Consent> seek_consent(audit::Log& log, const rules::Policy& policy, const Session& session,
                             const Digest& binding, const rules::Decision& decision) {
  approvals::Requests requests(log.database());
  const Millis now = log.now();
  const approvals::Terms terms = terms_of(decision);
  std::string voided;

  TRY_SET(std::optional<Request> earlier, requests.latest_for(binding));
  const State state = earlier ? earlier->state_at(now) : State::expired;
  if (state == State::denied && now < earlier->expires) return refusal(log, *earlier, decision);
  if (state == State::pending || state == State::approved) {
    if (earlier->terms.are_outdated_by(terms, policy.ask_at)) {
      TRY(close_request(log, *earlier, State::voided));
      voided = earlier->id;
    } else if (state == State::pending) {
      return Consent{Verdict::ask, decision.reason, earlier->id};
    } else {
      TRY(requests.move(*earlier, State::used));
      return Consent{Verdict::allow, fmt::format("approved by {}: {}", join(earlier->voters, " and "), decision.reason),
                     earlier->id};
    }
  }
  TRY_SET(const Request opened, requests.open(binding, {.session = session.id,
                                                        .record = log.size(),
                                                        .terms = terms,
                                                        .created = now,
                                                        .expires = now + policy.expire_seconds * kSecond}));
  return Consent{Verdict::ask, decision.reason, opened.id, voided};
}

Result<void> close_request(audit::Log& log, Request& request, State state) {
  TRY(approvals::Requests(log.database()).move(request, state));
  TRY_SET(const Session session, Sessions(log).get(request.session));
  TRY(Sessions(log).record(
      session, "approval",
      Json::object({{"approval", request.id}, {"decision", request.record}, {"state", name_of(state)}})));
  return {};
}

Result<std::string> note_of(audit::Log& log, const Request& request) {
  if (request.answer == 0) return "";
  TRY_SET(const Json envelope, log.envelope(request.answer));
  TRY_SET(const Json payload, log.payload(envelope));
  return payload["note"].string();
}

}  // namespace interlock::engine
