// Browsing: finds records through the index where it reaches, and by reading them where it does not. Each record is
// tested again, so none is invented; but an edited index could hide one, which `scan` rules out.
#pragma once

#include "audit/query/query.h"

namespace interlock::audit {

struct Search {
  Run run{0, INT64_MAX};
  bool newest_first = false;
  int64_t most_read = INT64_MAX;  // it stops after looking at this many records
  bool uses_index = true;
  std::function<Result<void>(int64_t done, int64_t total)> progress;
};

// Returns whether to go on.
using Found = std::function<Result<bool>(const StoredRecord&)>;

// Visits the records that meet the conditions on envelopes, less some that cannot meet those on payloads: `match`
// settles the rest. Returns the part of the run that was not searched. Damage is noted in `source`.
Result<Run> search(Source& source, const Query& wanted, const Search& how, const Found& visit);

}  // namespace interlock::audit
