// Requests, sessions and decisions as an operator is shown them. For the journal's thread alone.
#pragma once

#include "approvals/requests.h"
#include "audit/log.h"
#include "engine/records.h"
#include "engine/sessions.h"

namespace interlock::engine {

// A decision with its call, each score's origin, and what would let it pass. Secrets are masked unless revealed.
Result<Json> decision_view(audit::Log& log, const Entry& decision, bool reveal);
Result<Json> request_view(audit::Log& log, const approvals::Request& request, bool reveal);
Json session_view(const Session& session);

}  // namespace interlock::engine
