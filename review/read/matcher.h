// Whether a record meets a reviewer's filters, where that takes more than the record: the votes on a held call.
#pragma once

#include "audit/search/answers.h"
#include "review/read/caveats.h"

namespace interlock::review {

// Whether it has a condition that only a call meets. Then `approver` and `vote` are about the votes on that call.
bool asks_about_calls(const audit::Query& wanted);

enum class Reading {
  indexed,  // of those records that the index gives
  whole,    // of every record of the period
};

// With the `full_paths` under which the log knows a relative `file`, so that a search for ".env" finds `rm -r config`.
Result<audit::Query> with_full_paths(audit::Source& source, audit::Query wanted, Reading reading);

class Matcher {
 public:
  Matcher(audit::Source& source, const audit::Query& wanted, Reading reading);

  // The conditions on the record itself.
  const audit::Query& query() const { return wanted_; }
  bool asks_about_votes() const { return !of_votes_.equal.empty(); }

  Result<bool> matches(const Record& record);
  Result<std::optional<audit::Answer>> answer_to(const Record& record) { return answers_.to(record); }
  // Those of the votes on a call that meet the conditions, each with only its approver and its vote.
  Result<std::vector<Record>> votes_on(const Record& record);

  // How many records might have matched, if their payloads could be read.
  int64_t erased() const { return erased_; }
  Caveats& caveats() { return caveats_; }

 private:
  audit::Source& source_;
  audit::Query wanted_;
  audit::Query of_votes_;
  audit::Answers answers_;
  Caveats caveats_;
  int64_t erased_ = 0;
};

}  // namespace interlock::review
