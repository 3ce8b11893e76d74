#include "engine/consent/consent.h"

#include "engine/consent/voiding.h"
#include "engine/consent/voting.h"

namespace interlock::engine {
namespace {

using approvals::Request;
using approvals::State;

Result<Consent> refusal(audit::Log& log, const Request& request, const rules::Decision& decision) {
  TRY_SET(const std::string note, note_of(log, request));
  return Consent{Verdict::deny,
                 fmt::format("a person refused this{}: {}",
                             note.empty() ? "" : fmt::format(" (\"{}\")", printable(note)), decision.reason),
                 request.id};
}

Result<Consent> pass_by_grants(audit::Log& log, const Strings& grants, const rules::Decision& decision,
                               const rules::Grounds& grounds) {
  for (const std::string& id : grants) TRY(approvals::Grants(log.database()).count_use(id));
  return Consent{.verdict = Verdict::allow,
                 .reason = fmt::format("granted ({}): {}", join(grants, ", "), decision.reason),
                 .grants = grants,
                 .grounds = grounds};
}

// Says which limit is reached, if one is.
Result<std::string> full_queue(audit::Log& log, const rules::Policy& policy, const Session& session) {
  approvals::Requests requests(log.database());
  TRY_SET(const int64_t of_session, requests.count_pending(session.id));
  if (of_session >= policy.max_pending_per_session) {
    return fmt::format("{} calls of this session are waiting (`max_pending_per_session`)", of_session);
  }
  TRY_SET(const int64_t of_agent, requests.count_pending(session.caller.agent_key()));
  return of_agent >= policy.max_pending ? fmt::format("{} calls of this agent are waiting (`max_pending`)", of_agent)
                                        : "";
}

Result<Consent> open_request(audit::Log& log, const rules::Policy& policy, const Session& session,
                             const Digest& binding, const rules::Decision& decision, const rules::Grounds& grounds) {
  TRY_SET(const std::string full, full_queue(log, policy, session));
  if (!full.empty()) {
    return Consent{
        .reason = fmt::format("{}, so no more are put to a person until some are answered: {}", full, decision.reason),
        .fields = Json::object({{"queue_full", true}})};
  }
  const Millis now = log.now();
  TRY_SET(const Request opened, approvals::Requests(log.database())
                                    .open(binding, {.agent = session.caller.agent_key(),
                                                    .session = session.id,
                                                    .record = log.size(),
                                                    .terms = terms_of(decision),
                                                    .created = now,
                                                    .expires = now + policy.expire_seconds * kSecond}));
  const Json fields = Json::object({{"opens", true}, {"expires", format_time(opened.expires)}});
  return Consent{Verdict::ask, decision.reason, opened.id, {}, fields, grounds};
}

}  // namespace

approvals::Terms terms_of(const rules::Decision& decision) {
  // The rules behind the labels are left out, since the levels stand for those.
  Strings rules = decision.rules;
  std::erase(rules, decision.data.rule);
  std::erase(rules, decision.untrusted.rule);
  std::ranges::sort(rules);
  return {decision.data.level, decision.untrusted.level, decision.quorum, join(rules, "\n")};
}

Result<Consent> seek_consent(audit::Log& log, const rules::Policy& policy, const Session& session,
                             const Digest& binding, const rules::Decision& decision, const rules::Grounds& grounds) {
  approvals::Requests requests(log.database());
  const approvals::Terms terms = terms_of(decision);
  TRY_SET(std::optional<Request> earlier, requests.latest_for(binding));
  State state = earlier ? earlier->state_at(log.now()) : State::expired;

  if (state == State::denied && log.now() < earlier->expires) return refusal(log, *earlier, decision);
  if ((state == State::pending || state == State::approved) && earlier->terms.are_outdated_by(terms, policy.ask_at)) {
    TRY(make_void(log, *earlier, "risk"));
    state = State::voided;
  }
  if (state == State::approved) {
    TRY(requests.move(*earlier, State::used));
    return Consent{Verdict::allow, fmt::format("approved by {}: {}", join(earlier->voters, " and "), decision.reason),
                   earlier->id};
  }
  TRY_SET(const Strings grants, grants_for(log, policy, session, terms, grounds));
  if (!grants.empty()) return pass_by_grants(log, grants, decision, grounds);
  if (state == State::pending) return Consent{Verdict::ask, decision.reason, earlier->id};
  return open_request(log, policy, session, binding, decision, grounds);
}

Result<std::string> note_of(audit::Log& log, const Request& request) {
  if (request.answer == 0) return "";
  TRY_SET(const Json votes, votes_on(log, request));
  Strings notes;
  for (const Json& vote : votes.items()) {
    // What somebody wrote in approving must not pass for the reason for a refusal.
    const bool is_heeded = request.state != State::denied || vote["vote"] == Json("deny");
    if (is_heeded && !vote["note"].string().empty()) add_once(notes, vote["note"].string());
  }
  return join(notes, "; ");
}

}  // namespace interlock::engine
