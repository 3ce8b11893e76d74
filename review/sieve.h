// Whether a record meets a reviewer's filters, where that takes more than the record: the votes on a held call.
#pragma once

#include "audit/query/query.h"
#include "audit/search/answers.h"
#include "review/blind_spots.h"

namespace interlock::review {

// Whether it has a condition that only a call meets. Then `approver` and `vote` are about the votes on that call.
bool asks_about_calls(const audit::Query& wanted);

enum class Reading {
  indexed,  // of those records that the index gives
  whole,    // of every record of the period
};

// With the `full_paths` under which the log knows a relative `file`, so that a search for ".env" finds `rm -r config`.
Result<audit::Query> with_full_paths(audit::Source& source, audit::Query wanted, Reading reading);

class Sieve {
 public:
  Sieve(audit::Source& source, const audit::Query& wanted, Reading reading);

  // The conditions on the record itself.
  const audit::Query& query() const { return wanted_; }
  bool asks_about_votes() const { return !of_votes_.equal.empty(); }

  Result<bool> holds(const Json& envelope);
  // As audit::Answers gives it.
  Result<Json> answer_to(const Json& envelope) { return answers_.to(envelope); }
  // Those of the votes on a call that meet the conditions.
  Result<Json::Array> votes_on(const Json& envelope);

  // How many records might have matched, if their payloads could be read.
  int64_t erased() const { return erased_; }
  BlindSpots& blind_spots() { return blind_spots_; }

 private:
  audit::Source& source_;
  audit::Query wanted_;
  audit::Query of_votes_;
  audit::Answers answers_;
  BlindSpots blind_spots_;
  int64_t erased_ = 0;
};

}  // namespace interlock::review
