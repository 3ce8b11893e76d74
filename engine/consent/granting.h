// What can be granted on the strength of a held call, and which later calls that covers. For the journal's thread
// alone.
#pragma once

#include <string>
#include <vector>

#include "approvals/grants/grants.h"
#include "approvals/requests/requests.h"
#include "audit/write/log.h"
#include "engine/sessions/sessions.h"
#include "model/people/roster.h"
#include "rules/facts/payload.h"

namespace interlock::engine {

struct Offer {
  std::string kind;  // "destination", "command" or "cause"
  std::string text;  // not masked
};

std::vector<Offer> offers_for(const rules::Grounds& grounds);

// Unlike a session's key, this is the same for all of an agent's sessions.
Result<SecretKey> grant_key(audit::Log& log);

// The grants that let this call pass, if any.
Result<Strings> grants_for(audit::Log& log, const rules::Policy& policy, const Session& session,
                           const approvals::Terms& terms, const rules::Grounds& grounds);

// Gives the grant that the vote at `vote` was signed for, and releases the other requests that it covers.
Result<std::string> give_grant(audit::Log& log, const rules::Policy& policy, const approvals::Request& request,
                               const Json& vote);
// `fields` say why: a `state` of "revoked", "expired" or "void", and perhaps `by`.
Result<void> end_grant(audit::Log& log, const approvals::Grant& grant, Json fields);

Result<Json> list_grants(audit::Log& log);
Result<Json> revoke_grant(audit::Log& log, const Approver& by, const std::string& id);

}  // namespace interlock::engine
