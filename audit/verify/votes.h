// Checks each vote in a log against the keys that the log itself had enrolled by then.
#pragma once

#include <set>

#include "model/people/roster.h"

namespace interlock::audit {

// Whether a record was made after `deadline`.
bool is_late(const record::Record& record, const std::string& deadline);

class VoteChecker {
 public:
  // Gives an earlier record, or an empty one.
  using Earlier = std::function<record::Record(int64_t index)>;

  VoteChecker(std::string origin, Earlier earlier) : origin_(std::move(origin)), earlier_(std::move(earlier)) {}

  // Takes the records in order; those of other kinds than `enrol`, `revoke`, `approval` and `signoff` may be left out.
  // Returns what is wrong with a vote or a sign-off, or nothing.
  std::string take(const record::Record& record);

  const Roster& roster() const { return roster_; }
  uint64_t count() const { return count_; }

 private:
  std::string check_vote(const record::Record& record, const record::Approval& approval);
  std::string check_signoff(const record::Signoff& signoff) const;

  std::string origin_;
  Earlier earlier_;
  Roster roster_;
  // By their expiry: once that has passed, a second use is refused for being late.
  std::set<std::pair<std::string, std::string>> statements_;
  uint64_t count_ = 0;
};

}  // namespace interlock::audit
