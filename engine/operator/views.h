// Requests, sessions and decisions as an operator is shown them. Secrets are masked unless revealed. For the journal's
// thread alone.
#pragma once

#include "engine/sessions/decision_entry.h"

namespace interlock::engine {

// A decision with its call, each score's origin, the steps that led to it, and what would let it pass.
Result<Json> decision_view(Store& store, const rules::Policy& policy, const DecisionEntry& decision, bool reveal);
// One line of the queue.
Result<Json> request_summary(Store& store, const approvals::Request& request);
// All that `viewer` needs to answer it.
Result<Json> request_view(Store& store, const rules::Policy& policy, const approvals::Request& request,
                          const Approver& viewer, bool reveal);
Json session_summary(const Session& session);

}  // namespace interlock::engine
