// What can be granted on the strength of a held call, and which later calls that covers. For the journal's thread
// alone.
#pragma once

#include "engine/state/store.h"
#include "rules/facts/payload.h"

namespace interlock::engine {

struct Offer {
  std::string kind;  // "destination", "command" or "cause"
  std::string text;  // not masked
};

std::vector<Offer> offers_for(const rules::Grounds& grounds);

// Unlike a session's key, this is the same for all of an agent's sessions.
Result<SecretKey> grant_key(Store& store);

// The grants that let this call pass, if any.
Result<Strings> grants_for(Store& store, const rules::Policy& policy, const Session& session,
                           const approvals::Terms& terms, const rules::Grounds& grounds);

// Gives the grant that `vote` was signed for, and releases the other requests that it covers.
Result<std::string> give_grant(Store& store, const std::shared_ptr<const rules::Policy>& policy,
                               const approvals::Request& request, const record::Approval& vote, int64_t vote_record);
// Whether a new policy is the same in all that concerns it.
Result<bool> rests_on_the_same(Store& store, const rules::Policy& policy, const approvals::Grant& grant);
// `end` says why, by its `state` and a `by` or a `cause`.
Result<void> end_grant(Store& store, const approvals::Grant& grant, record::Grant end);
inline Result<void> void_grant(Store& store, const approvals::Grant& grant, std::string cause) {
  return end_grant(store, grant, {.state = record::Grant::State::voided, .cause = std::move(cause)});
}

Result<Json> list_grants(Store& store, const Approver& by);
Result<Json> revoke_grant(Store& store, const Approver& by, const std::string& id);

}  // namespace interlock::engine
