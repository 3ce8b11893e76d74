// Requests for a person's approval. They live in the log's database, so that each change commits together with the
// record of it. Nothing here is free text: what a request is about is in the payload of its record.
#pragma once

#include "base/crypto/crypto.h"
#include "base/sqlite/table.h"
#include "base/time/time.h"
#include "model/quorum.h"
#include "model/records/people.h"

namespace interlock::approvals {

// Stored as numbers.
enum class State {
  pending = 0,
  approved = 1,
  denied = 2,
  expired = 3,
  voided = 4,  // what the person saw is no longer true
  used = 5,
};

std::string_view name_of(State state);
// No record says `used`, which the decision that uses an approval shows.
inline record::Approval::State as_recorded(State state) {
  return codec::named<record::Approval::State>(name_of(state)).value_or(record::Approval::State::approved);
}

// Whether a label has outgrown what a person was shown. That matters once it is high enough to hold a call.
inline bool has_risen(int shown, int now, int threshold) { return now > shown && now >= threshold; }

// What a person is shown of the risk, and so agrees to.
struct Terms {
  int data = 0;
  int untrusted = 0;
  Quorum quorum;
  std::string rules;  // the ids of those that matched

  // Whether an answer given on these terms no longer fits a call that now has `current`.
  bool are_outdated_by(const Terms& current, int threshold) const;
};

struct Request {
  std::string id;
  std::string agent;  // its user and name
  int64_t session = 0;
  int64_t record = 0;  // the decision that first asked
  Terms terms;
  State state = State::pending;
  Millis created = 0;
  Millis expires = 0;  // the end of its present state, if that is pending, approved or denied
  int64_t answer = 0;  // the record of the vote that settled it
  std::vector<std::string> voters;

  // Time may have run out before anyone has recorded it.
  State state_at(Millis now) const;
};

class Requests : public Table {
 public:
  using Table::Table;
  Result<void> migrate();

  // `binding` stands for the exact call.
  Result<Request> open(const Digest& binding, Request request);
  Result<std::optional<Request>> find(std::string_view id);
  Result<std::optional<Request>> latest_for(const Digest& binding);
  Result<bool> is_bound(std::string_view id, const Digest& binding);
  // Oldest first, from those whose record is above `after`.
  Result<std::vector<Request>> pending(Millis now, int64_t after, int64_t limit);
  Result<int64_t> count_pending();
  Result<int64_t> count_pending(int64_t session);
  Result<int64_t> count_pending(const std::string& agent);
  // Those that are pending, or approved and not yet used.
  Result<std::vector<Request>> all_open();
  Result<std::vector<Request>> open_of_session(int64_t session);
  Result<std::vector<Request>> open_of_agent(const std::string& agent);
  Result<std::vector<Request>> overdue(Millis now);

  // Fails unless the request is still in the state that `request` has, so one approval cannot be used twice.
  Result<void> move(Request& request, State to);
  Result<void> set_rules(const Request& request, const std::string& rules);
  // The record of each person's last vote, oldest first.
  Result<std::vector<int64_t>> vote_records(const Request& request);
  Result<void> add_voter(Request& request, const std::string& approver, int64_t record);
  // With their votes.
  Result<void> remove_all(const std::string& agent);

 private:
  Result<std::vector<Request>> select(std::string_view condition, Database::Values values);
  Result<std::optional<Request>> select_one(std::string_view condition, Database::Values values);
};

}  // namespace interlock::approvals
