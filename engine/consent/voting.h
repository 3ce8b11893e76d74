// A person's signed answer to a request. For the journal's thread alone.
#pragma once

#include <string>

#include "approvals/requests/requests.h"
#include "audit/write/log.h"
#include "engine/call/call.h"
#include "model/people/roster.h"

namespace interlock::engine {

struct Answer {
  std::string request;
  bool approve = false;
  std::string note;
  Json grant;
  // Without these, the daemon signs with the operator's key in its own home, if that has no passphrase.
  std::string key;
  std::string signature;
};

Result<approvals::Request> find_request(audit::Log& log, const std::string& id);
Result<Json> ballot_for(audit::Log& log, const approvals::Request& request);
// Each with its `approver`, `vote`, `time`, `record`, any `note`, and the request's `state` after it. Oldest first.
Result<Json> votes_on(audit::Log& log, const approvals::Request& request);

// Why this person cannot approve it, whatever key they use; empty if they can.
std::string objection_to_voter(const Roster& roster, const approvals::Request& request, bool is_owner,
                               const Approver& voter);

// The vote is that of whoever holds the key, who need not be the `sender`.
Result<Json> cast_vote(audit::Log& log, const Context& context, const Approver& sender, Answer answer);

}  // namespace interlock::engine
