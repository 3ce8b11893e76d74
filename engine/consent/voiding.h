// Ending requests and grants without an answer: their time is up, or what a person saw of them is no longer true. Each
// change is made in the transaction that causes it. For the journal's thread alone.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "approvals/grants/grants.h"
#include "approvals/requests/requests.h"
#include "audit/write/log.h"
#include "engine/sessions/sessions.h"
#include "rules/policy/policy.h"

namespace interlock::engine {

// `cause` is one word, for the record.
Result<void> make_void(audit::Log& log, approvals::Request& request, std::string_view cause);

Result<void> expire_overdue(audit::Log& log);
Result<void> void_after_rise(audit::Log& log, const rules::Policy& policy, const Session& session);
Result<void> void_after_clearing(audit::Log& log, const rules::Policy& policy, const Session& session);
// After a change of the host's policy, or of an agent's own.
Result<void> void_after_new_policy(audit::Log& log, const std::shared_ptr<const rules::Policy>& host);
// Those that exclude the owner, since the new one may have voted already.
Result<void> void_after_new_owner(audit::Log& log, const Caller& agent);
Result<void> void_after_stop(audit::Log& log, const Stops& stops);
// A clock that has gone back would make every request and grant last that much longer than a person meant.
inline bool has_gone_back(Millis before, Millis now) { return now < before - kMinute; }
Result<void> void_after_clock_step(audit::Log& log);
// Those of the session that rest on a record up to `last`.
Result<void> void_after_erasure(audit::Log& log, const Session& session, int64_t last);

// What people have approved or granted, and is not yet used up: a vote's envelope, and what rests on it.
struct LiveConsent {
  Json vote;
  std::variant<approvals::Request, approvals::Grant> consent;

  // Without a key, any of theirs will do.
  bool is_from(const std::string& approver, const std::string& key) const {
    return vote["approver"].string() == approver && (key.empty() || vote["key"].string() == key);
  }
};
Result<std::vector<LiveConsent>> consent_in_force(audit::Log& log);
// How many `approvals` and `grants` of those are that person's.
Json count_consent(const std::vector<LiveConsent>& all, const std::string& approver, const std::string& key);
// Returns that count.
Result<Json> void_consent_of(audit::Log& log, const std::string& approver, const std::string& key = "");

}  // namespace interlock::engine
