#include "engine/consent/consent.h"

#include "engine/consent/grants.h"
#include "engine/consent/voiding.h"
#include "engine/consent/voting.h"

namespace interlock::engine {
namespace {

using approvals::Request;
using approvals::State;

Result<Consent> refusal(Store& store, const Request& request, const rules::Decision& decision) {
  TRY_SET(const std::string note, note_of(store, request));
  return Consent{Verdict::deny,
                 fmt::format("a person refused this{}: {}",
                             note.empty() ? "" : fmt::format(" (\"{}\")", printable(note)), decision.reason),
                 request.id};
}

Result<Consent> pass_by_grants(Store& store, const Strings& grants, const rules::Decision& decision,
                               const rules::Grounds& grounds) {
  for (const std::string& id : grants) TRY(store.grants.count_use(id));
  return Consent{.verdict = Verdict::allow,
                 .reason = fmt::format("granted ({}): {}", join(grants, ", "), decision.reason),
                 .grants = grants,
                 .grounds = grounds};
}

// Says which limit is reached, if one is.
Result<std::string> full_queue(Store& store, const rules::Policy& policy, const Session& session) {
  TRY_SET(const int64_t of_session, store.requests.count_pending(session.id));
  if (of_session >= policy.max_pending_per_session) {
    return fmt::format("{} calls of this session are waiting (`max_pending_per_session`)", of_session);
  }
  TRY_SET(const int64_t of_agent, store.requests.count_pending(session.caller.agent_key()));
  return of_agent >= policy.max_pending ? fmt::format("{} calls of this agent are waiting (`max_pending`)", of_agent)
                                        : "";
}

Result<Consent> open_request(Store& store, const rules::Policy& policy, const Session& session, const Digest& binding,
                             const rules::Decision& decision, const rules::Grounds& grounds) {
  TRY_SET(const std::string full, full_queue(store, policy, session));
  if (!full.empty()) {
    return Consent{
        .reason = fmt::format("{}, so no more are put to a person until some are answered: {}", full, decision.reason),
        .is_queue_full = true};
  }
  const Millis now = store.log.now();
  TRY_SET(const Request opened, store.requests.open(binding, {.agent = session.caller.agent_key(),
                                                              .session = session.id,
                                                              .record = store.log.size(),
                                                              .terms = terms_of(decision),
                                                              .created = now,
                                                              .expires = now + policy.expire_seconds * kSecond}));
  return Consent{Verdict::ask, decision.reason, opened.id, {}, grounds, opened.expires};
}

}  // namespace

Result<Consent> seek_consent(Store& store, const rules::Policy& policy, const Session& session, const Digest& binding,
                             const rules::Decision& decision, const rules::Grounds& grounds) {
  const approvals::Terms terms = terms_of(decision);
  TRY_SET(std::optional<Request> earlier, store.requests.latest_for(binding));
  State state = earlier ? earlier->state_at(store.log.now()) : State::expired;

  if (state == State::denied && store.log.now() < earlier->expires) return refusal(store, *earlier, decision);
  if ((state == State::pending || state == State::approved) && earlier->terms.are_outdated_by(terms, policy.ask_at)) {
    TRY(make_void(store, *earlier, "risk"));
    state = State::voided;
  }
  if (state == State::approved) {
    TRY(store.requests.move(*earlier, State::used));
    return Consent{Verdict::allow, fmt::format("approved by {}: {}", join(earlier->voters, " and "), decision.reason),
                   earlier->id};
  }
  TRY_SET(const Strings grants, grants_for(store, policy, session, terms, grounds));
  if (!grants.empty()) return pass_by_grants(store, grants, decision, grounds);
  if (state == State::pending) return Consent{Verdict::ask, decision.reason, earlier->id};
  return open_request(store, policy, session, binding, decision, grounds);
}

Result<Consent> pass_by_answers(Store& store, const Digest& binding, const rules::Decision& decision) {
  TRY_SET(const std::optional<Request> earlier, store.requests.latest_for(binding));
  if (earlier && earlier->state == State::denied && store.log.now() < earlier->expires)
    return refusal(store, *earlier, decision);
  return Consent{Verdict::allow, decision.reason};
}

Result<std::string> note_of(Store& store, const Request& request) {
  if (request.answer == 0) return "";
  TRY_SET(const std::vector<CastVote> votes, votes_on(store, request));
  Strings notes;
  for (const CastVote& cast : votes) {
    // What somebody wrote in approving must not pass for the reason for a refusal.
    const bool is_heeded = request.state != State::denied || cast.vote == record::Approval::Vote::deny;
    if (is_heeded && !cast.note.empty()) add_once(notes, cast.note);
  }
  return join(notes, "; ");
}

}  // namespace interlock::engine
