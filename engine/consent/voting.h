// A person's signed answer to a request. For the journal's thread alone.
#pragma once

#include "engine/context/context.h"
#include "model/people/vote.h"

namespace interlock::engine {

struct Answer {
  std::string request;
  bool approve = false;
  std::string note;
  std::optional<record::GrantTerms> grant;
  // Without these, the daemon signs with the operator's key in its own home, if that has no passphrase.
  std::string key;
  std::string signature;
};

Result<approvals::Request> find_request(Store& store, const std::string& id);
Result<Ballot> ballot_for(Store& store, const approvals::Request& request);

struct CastVote {
  int64_t record = 0;
  std::string approver;
  record::Approval::Vote vote{};
  record::Approval::State state{};  // of the request after it
  std::string time;
  std::string note;
  void fields(auto& f) {
    f.always("record", record, "approver", approver, "vote", vote, "state", state, "time", time);
    f.if_set("note", note);
  }
};
// Oldest first.
Result<std::vector<CastVote>> votes_on(Store& store, const approvals::Request& request);

// Why this person cannot approve it, whatever key they use; empty if they can.
std::string objection_to_voter(const Roster& roster, const approvals::Request& request, bool is_owner,
                               const Approver& voter);

// The vote is that of whoever holds the key, who need not be the `sender`.
Result<Json> cast_vote(Store& store, const Approver& sender, const Context& host, Answer answer);

}  // namespace interlock::engine
