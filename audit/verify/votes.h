// Checks each vote in a log against the keys that the log itself had enrolled by then.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>

#include "base/json/json.h"
#include "model/people/roster.h"

namespace interlock::audit {

// Whether a record was made after `deadline`.
bool is_late(const Json& envelope, const std::string& deadline);

class VoteChecker {
 public:
  // Gives the envelope of an earlier record, or null.
  using Earlier = std::function<Json(int64_t index)>;

  VoteChecker(std::string origin, Earlier earlier) : origin_(std::move(origin)), earlier_(std::move(earlier)) {}

  // Takes the records in order; those of other kinds than `enrol`, `revoke`, `approval` and `signoff` may be left out.
  // Returns what is wrong with a vote or a sign-off, or nothing.
  std::string take(const Json& envelope);

  const Roster& roster() const { return roster_; }
  uint64_t signed_votes() const { return signed_; }
  // From before the log had any approver's key.
  uint64_t unsigned_votes() const { return unsigned_; }

 private:
  std::string check(const Json& vote);
  std::string check_signoff(const Json& envelope) const;

  std::string origin_;
  Earlier earlier_;
  Roster roster_;
  bool has_keys_ = false;
  // By their expiry: once that has passed, a second use is refused for being late.
  std::set<std::pair<std::string, std::string>> statements_;
  uint64_t signed_ = 0;
  uint64_t unsigned_ = 0;
};

}  // namespace interlock::audit
