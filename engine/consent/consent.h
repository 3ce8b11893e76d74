// What people have said about a call that the rules hold. For the journal's thread alone.
#pragma once

#include "engine/state/store.h"
#include "rules/facts/payload.h"

namespace interlock::engine {

// The verdict that the caller gets.
struct Consent {
  Verdict verdict = Verdict::deny;
  std::string reason;
  std::string approval;               // the request's id, if there is one
  Strings grants;                     // that let it pass
  rules::Grounds grounds;             // of a request that this call opens, or of a call that grants let pass
  std::optional<Millis> opens_until;  // if this call opens the request
  bool is_stopped = false;
  bool is_queue_full = false;
};

// Repeats a refusal, uses up an approval, applies grants, or finds or opens a request, in that order. The decision must
// be the next record after it.
Result<Consent> seek_consent(Store& store, const rules::Policy& policy, const Session& session, const Digest& binding,
                             const rules::Decision& decision, const rules::Grounds& grounds);

// For a call that the rules allow with the help of lasting answers. A person's refusal of it still holds.
Result<Consent> pass_by_answers(Store& store, const Digest& binding, const rules::Decision& decision);

// Once it is settled, what its approvers wrote, or what the one who refused it did.
Result<std::string> note_of(Store& store, const approvals::Request& request);

}  // namespace interlock::engine
