// What became of a held call. Its record cannot say, since the votes come after it.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "audit/read/evidence.h"

namespace interlock::audit {

class Answers {
 public:
  Answers(Source& source, bool uses_index) : source_(source), uses_index_(uses_index) {}

  // For a decision that names a request: its `state` (pending, approved, denied, expired or void), and its `votes`,
  // each with `approver`, `vote`, `time`, `record` and perhaps `grant`. An approval that lapsed has `unused`: expired
  // or void. Null for any other record.
  Result<Json> to(const Json& envelope);

 private:
  struct Opening {
    int64_t record = 0;
    Millis expires = 0;
  };

  Result<Opening> opening_of(const Json& decision);
  void take(const Json& approval);

  Source& source_;
  bool uses_index_;
  std::map<std::string, Opening> openings_;
  // Calls that are held together wait together, so a reader who goes forward reads each later record only once more.
  Run read_;
  std::map<std::string, Json> answers_;  // from the records of `read_`
};

// "approved by sam at 2026-03-01 14:30:05 UTC", "expired unanswered" and so on.
std::string answer_text(const Json& answer);

}  // namespace interlock::audit
