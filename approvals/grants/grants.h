// Standing approvals. A grant is a set of keyed digests, each of one ground on which an approved call was held; a later
// call passes only if every ground of its own is in one. Only live grants are kept here; the log has the rest.
#pragma once

#include "base/crypto/crypto.h"
#include "base/sqlite/table.h"
#include "base/text/text.h"
#include "base/time/time.h"

namespace interlock::approvals {

constexpr Millis kLongestGrant = 30 * kDay;
constexpr Millis kLongestAnswer = 365 * kDay;

struct Grant {
  std::string id;
  std::string agent;    // as in a request
  int64_t session = 0;  // in which it was given
  bool whole_agent = false;
  int data = 0;  // the labels that were shown
  int untrusted = 0;
  std::string policy;  // under another, a rule's id may mean something else
  Millis until = 0;
  std::string approver;
  int64_t record = 0;
  std::vector<Digest> grounds;
  int64_t uses = 0;
  std::string basis;       // a digest of what it rests on in `policy`; it moves on to a policy that has the same
  bool is_answer = false;  // a lasting one, which the payload of `record` has. Its one ground is its workspace
};

// A held call, as grants see it.
struct HeldCall {
  int64_t session = 0;
  int data = 0;
  int untrusted = 0;
  int threshold = 0;  // a label below it may have risen
  std::string policy;
  Millis now = 0;
  std::vector<std::vector<Digest>> grounds;  // for each, the digests of which any one covers it
};

// The ids of those that together cover the call; none unless all of it is covered.
Strings covering(const std::vector<Grant>& grants, const HeldCall& call);

class Grants : public Table {
 public:
  using Table::Table;
  Result<void> migrate();

  Result<void> add(const Grant& grant);
  // Oldest first.
  Result<std::vector<Grant>> all();
  Result<std::vector<Grant>> of_agent(const std::string& agent);
  Result<std::vector<Grant>> answers_of(const std::string& agent);
  Result<std::vector<Grant>> overdue(Millis now);
  Result<void> count_use(const std::string& id);
  Result<void> move_to_policy(const std::string& id, const std::string& policy);
  Result<void> remove(const std::string& id);

 private:
  Result<std::vector<Grant>> select(std::string_view condition, Database::Values values);
};

}  // namespace interlock::approvals
