// What became of a held call. Its record cannot say, since the votes come after it.
#pragma once

#include "audit/read/evidence.h"

namespace interlock::audit {

struct Answer {
  using State = record::Approval::State;
  struct Vote {
    int64_t record = 0;
    std::string approver;
    record::Approval::Vote vote{};
    std::string time;
    std::optional<record::GrantTerms> grant;
    void fields(auto& f) {
      f.always("record", record, "approver", approver, "vote", vote, "time", time, "grant", grant);
    }
  };

  State state = State::pending;
  std::vector<Vote> votes;
  std::optional<State> unused;  // how an approval lapsed: it expired, or was made void

  // "approved by sam at 2026-03-01 14:30:05 UTC", "expired unanswered" and so on.
  std::string text() const;
  void fields(auto& f) { f.always("state", state, "votes", votes, "unused", unused); }
};

class Answers {
 public:
  Answers(Source& source, bool uses_index) : source_(source), uses_index_(uses_index) {}

  // Nothing unless the record is a decision that names a request.
  Result<std::optional<Answer>> to(const record::Record& record);

 private:
  struct Opening {
    int64_t record = 0;
    Millis expires = 0;
  };

  Result<Opening> opening_of(const record::Record& decision);
  void take(const record::Record& record, const record::Approval& approval);

  Source& source_;
  bool uses_index_;
  std::map<std::string, Opening> openings_;
  // Calls that are held together wait together, so a reader who goes forward reads each later record only once more.
  Run read_;
  std::map<std::string, Answer> answers_;  // from the records of `read_`
};

}  // namespace interlock::audit
