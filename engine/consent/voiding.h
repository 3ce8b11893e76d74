// Ending requests and grants without an answer: their time is up, or what a person saw of them is no longer true. Each
// change is made in the transaction that causes it. For the journal's thread alone.
#pragma once

#include "engine/context/context.h"
#include "engine/sessions/decision_entry.h"

namespace interlock::engine {

// What a person is shown of a decision.
approvals::Terms terms_of(const rules::Decision& decision);
// The call of a request, as its session and the policy are now, and with `more` answers.
Result<rules::Decision> judge_again(Store& store, const rules::Policy& policy, const approvals::Request& request,
                                    const DecisionEntry& asked, const rules::LastingAnswers& more = {});

// `cause` is one word, for the record.
Result<void> make_void(Store& store, approvals::Request& request, std::string_view cause);

Result<void> expire_overdue(Store& store);
Result<void> void_after_rise(Store& store, const rules::Policy& policy, const Session& session);
Result<void> void_after_clearing(Store& store, const rules::Policy& policy, const Session& session);
// After a change of the host's policy, or of an agent's own.
Result<void> void_after_new_policy(Store& store, const std::shared_ptr<const rules::Policy>& host);
// Those that exclude the owner, since the new one may have voted already.
Result<void> void_after_new_owner(Store& store, const AgentId& agent);
Result<void> void_after_stop(Store& store, const Stops& stops);
Result<void> void_after_clock_step(Store& store);
// Those of the session that rest on a record up to `last`.
Result<void> void_after_erasure(Store& store, const Session& session, int64_t last);

// What people have approved or granted, and is not yet used up: a vote, and what rests on it.
struct LiveConsent {
  record::Approval vote;
  std::variant<approvals::Request, approvals::Grant> consent;

  // Without a key, any of theirs will do.
  bool is_from(const std::string& approver, const std::string& key) const {
    return vote.approver == approver && (key.empty() || vote.key == key);
  }
};
Result<std::vector<LiveConsent>> consent_in_force(Store& store);
// How many `approvals` and `grants` of those are that person's.
Json count_consent(const std::vector<LiveConsent>& all, const std::string& approver, const std::string& key);
// Returns that count.
Result<Json> void_consent_of(Store& store, const std::string& approver, const std::string& key = "");

}  // namespace interlock::engine
