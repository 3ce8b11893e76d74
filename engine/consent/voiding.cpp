#include "engine/consent/voiding.h"

#include "engine/agents/agents.h"
#include "engine/call/records.h"
#include "engine/consent/granting.h"
#include "rules/evaluate/evaluate.h"
#include "rules/facts/payload.h"

namespace interlock::engine {
namespace {

using approvals::Grant;
using approvals::Grants;
using approvals::Request;
using approvals::Requests;
using approvals::State;
using audit::Log;

Result<void> close_request(Log& log, Request& request, State state, Json fields) {
  TRY(Requests(log.database()).move(request, state));
  TRY_SET(const Session session, Sessions(log).get(request.session));
  fields.set("approval", request.id).set("decision", request.record).set("state", name_of(state));
  TRY(Sessions(log).record(session, "approval", fields));
  return {};
}

// Judges the recorded call again, as its session and the policy are now.
Result<bool> is_still_as_shown(Log& log, const rules::Policy& policy, const Request& request) {
  TRY_SET(const Entry asked, Entry::read(log, request.record));
  TRY_SET(const Session session, Sessions(log).get(request.session));
  const ToolCall call = asked.tool_call();
  const rules::Facts facts = codec::read<rules::Facts>(asked.payload["facts"]);
  TRY_SET(rules::SessionState state,
          Sessions(log).recall(session, policy, rules::applicable_to(policy, call).targets, facts));
  const rules::SessionState then = codec::read<rules::SessionState>(asked.payload["session"]);
  state.redefined = then.redefined;
  state.counts = then.counts;
  const rules::Decision now = rules::evaluate(policy, call, facts, state);
  const Json& shown = asked.envelope["risk"];
  return now.verdict == Verdict::ask && !request.terms.are_outdated_by(terms_of(now), policy.ask_at) &&
         now.egress.level == shown["egress"].integer() && now.impact.level == shown["impact"].integer();
}

Result<void> void_if_changed(Log& log, const rules::Policy& policy, Request& request, std::string_view cause) {
  // One that cannot be judged again must not stay open, nor keep the policy from changing.
  if (is_still_as_shown(log, policy, request).value_or(false)) return {};
  return make_void(log, request, cause);
}

template <typename Test>
Result<void> void_grants(Log& log, std::string_view cause, Test is_affected) {
  TRY_SET(const std::vector<Grant> grants, Grants(log.database()).all());
  for (const Grant& grant : grants) {
    if (is_affected(grant)) TRY(end_grant(log, grant, Json::object({{"state", "void"}, {"cause", cause}})));
  }
  return {};
}

}  // namespace

Result<void> make_void(Log& log, Request& request, std::string_view cause) {
  return close_request(log, request, State::voided, Json::object({{"cause", cause}}));
}

Result<void> expire_overdue(Log& log) {
  TRY_SET(std::vector<Request> requests, Requests(log.database()).overdue(log.now()));
  for (Request& request : requests) TRY(close_request(log, request, State::expired, Json::object()));
  TRY_SET(const std::vector<Grant> grants, Grants(log.database()).overdue(log.now()));
  for (const Grant& grant : grants) TRY(end_grant(log, grant, Json::object({{"state", "expired"}})));
  return {};
}

Result<void> void_after_rise(Log& log, const rules::Policy& policy, const Session& session) {
  TRY_SET(std::vector<Request> open, Requests(log.database()).open_of_session(session.id));
  for (Request& request : open) {
    if (approvals::has_risen(request.terms.data, session.labels.data.level, policy.ask_at) ||
        approvals::has_risen(request.terms.untrusted, session.labels.untrusted.level, policy.ask_at)) {
      TRY(make_void(log, request, "risk"));
    }
  }
  return {};
}

Result<void> void_after_clearing(Log& log, const rules::Policy& policy, const Session& session) {
  TRY_SET(std::vector<Request> open, Requests(log.database()).open_of_session(session.id));
  for (Request& request : open) TRY(void_if_changed(log, policy, request, "risk"));
  return {};
}

Result<void> void_after_new_policy(Log& log, const std::shared_ptr<const rules::Policy>& host) {
  // Null for an agent whose own policy no longer fits the host's.
  std::map<std::string, std::shared_ptr<const rules::Policy>> policies;
  const auto policy_in = [&](const std::string& agent, int64_t id) {
    const auto [known, is_new] = policies.try_emplace(agent);
    const Result<Session> session = is_new ? Sessions(log).get(id) : invalid("it is known");
    if (session) known->second = policy_of(log, host, session->caller).value_or(nullptr);
    return known->second;
  };
  TRY_SET(std::vector<Request> open, Requests(log.database()).all_open());
  for (Request& request : open) {
    TRY_SET(const Json asked, log.envelope(request.record));
    const auto policy = policy_in(request.agent, request.session);
    if (!policy) TRY(make_void(log, request, "policy"));
    if (policy && asked["policy"].string() != policy->hash) TRY(void_if_changed(log, *policy, request, "policy"));
  }
  return void_grants(log, "policy", [&](const Grant& grant) {
    const auto policy = policy_in(grant.agent, grant.session);
    return !policy || grant.policy != policy->hash;
  });
}

Result<void> void_after_new_owner(Log& log, const Caller& agent) {
  TRY_SET(std::vector<Request> open, Requests(log.database()).open_of_agent(agent.agent_key()));
  for (Request& request : open) {
    if (request.terms.quorum.exclude_owner) TRY(make_void(log, request, "owner"));
  }
  return {};
}

Result<void> void_after_stop(Log& log, const Stops& stops) {
  TRY_SET(std::vector<Request> open, Requests(log.database()).all_open());
  for (Request& request : open) {
    TRY_SET(const Session session, Sessions(log).get(request.session));
    if (stops.cover(session.caller.agent)) TRY(make_void(log, request, "stop"));
  }
  return {};
}

Result<void> void_after_clock_step(Log& log) {
  TRY_SET(std::vector<Request> open, Requests(log.database()).all_open());
  for (Request& request : open) TRY(make_void(log, request, "clock"));
  return void_grants(log, "clock", [](const Grant&) { return true; });
}

Result<void> void_after_erasure(Log& log, const Session& session, int64_t last) {
  TRY_SET(std::vector<Request> open, Requests(log.database()).open_of_session(session.id));
  for (Request& request : open) {
    if (request.record <= last) TRY(make_void(log, request, "erasure"));
  }
  return void_grants(log, "erasure", [&](const Grant& grant) {
    return grant.session == session.id && log.envelope(grant.record).value_or(Json())["decision"].integer() <= last;
  });
}

Result<std::vector<LiveConsent>> consent_in_force(Log& log) {
  std::vector<LiveConsent> all;
  TRY_SET(const std::vector<Request> open, Requests(log.database()).all_open());
  for (const Request& request : open) {
    if (request.voters.empty()) continue;
    TRY_SET(const std::vector<int64_t> records, Requests(log.database()).vote_records(request));
    for (const int64_t record : records) {
      TRY_SET(Json vote, log.envelope(record));
      all.push_back({std::move(vote), request});
    }
  }
  TRY_SET(const std::vector<Grant> grants, Grants(log.database()).all());
  for (const Grant& grant : grants) {
    TRY_SET(const Json given, log.envelope(grant.record));
    TRY_SET(Json vote, log.envelope(given["vote_record"].integer()));
    all.push_back({std::move(vote), grant});
  }
  return all;
}

Json count_consent(const std::vector<LiveConsent>& all, const std::string& approver, const std::string& key) {
  const auto count = [&](bool of_grants) {
    return std::ranges::count_if(all, [&](const LiveConsent& given) {
      return given.is_from(approver, key) && std::holds_alternative<Grant>(given.consent) == of_grants;
    });
  };
  return Json::object({{"approvals", count(false)}, {"grants", count(true)}});
}

Result<Json> void_consent_of(Log& log, const std::string& approver, const std::string& key) {
  TRY_SET(std::vector<LiveConsent> all, consent_in_force(log));
  for (LiveConsent& given : all) {
    if (!given.is_from(approver, key)) continue;
    if (auto* request = std::get_if<Request>(&given.consent)) {
      TRY(make_void(log, *request, "approver"));
    } else {
      TRY(end_grant(log, std::get<Grant>(given.consent), Json::object({{"state", "void"}, {"cause", "approver"}})));
    }
  }
  return count_consent(all, approver, key);
}

}  // namespace interlock::engine
