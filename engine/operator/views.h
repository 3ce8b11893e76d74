// Requests, sessions and decisions as an operator is shown them. Secrets are masked unless revealed. For the journal's
// thread alone.
#pragma once

#include "approvals/requests/requests.h"
#include "audit/write/log.h"
#include "engine/call/records.h"
#include "engine/sessions/sessions.h"
#include "model/people/roster.h"

namespace interlock::engine {

// A decision with its call, each score's origin, the steps that led to it, and what would let it pass.
Result<Json> decision_view(audit::Log& log, const rules::Policy& policy, const Entry& decision, bool reveal);
// One line of the queue.
Result<Json> request_summary(audit::Log& log, const approvals::Request& request);
// All that `viewer` needs to answer it.
Result<Json> request_view(audit::Log& log, const rules::Policy& policy, const approvals::Request& request,
                          const Approver& viewer, bool reveal);
Json session_view(const Session& session);

}  // namespace interlock::engine
