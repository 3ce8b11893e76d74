// What people have said about a call that the rules hold. For the journal's thread alone.
#pragma once

#include <string>

#include "approvals/requests.h"
#include "audit/log.h"
#include "engine/sessions.h"
#include "rules/decision.h"

namespace interlock::engine {

// The verdict that the caller gets.
struct Consent {
  Verdict verdict = Verdict::deny;
  std::string reason;
  std::string approval;  // the request's id, if there is one
  std::string voided;    // the id of an earlier request that no longer fits
};

// Uses up an approval, repeats a refusal, or finds or opens a request. The decision must be the next record after it.
Result<Consent> seek_consent(audit::Log& log, const rules::Policy& policy, const Session& session,
                             const Digest& binding, const rules::Decision& decision);

// Records that a request has expired or become void.
Result<void> close_request(audit::Log& log, approvals::Request& request, approvals::State state);

// What the person who settled it wrote, if anything.
Result<std::string> note_of(audit::Log& log, const approvals::Request& request);

}  // namespace interlock::engine
