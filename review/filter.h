// Which records a reviewer wants, as every task's parameters say it.
#pragma once

#include "audit/query/query.h"
#include "audit/read/evidence.h"
#include "audit/search/search.h"
#include "base/json/fields.h"
#include "review/task.h"

namespace interlock::review {

// `from` and `to`.
audit::Period read_period(Fields& fields);
// Those, and the conditions on records.
audit::Query read_filter(Fields& fields);

struct Paging {
  audit::Run run;
  bool newest = false;
  int64_t limit = INT64_MAX;
};

// `after`, `before`, `newest` and `limit`.
Paging read_paging(Fields& fields);

// Null to leave a record out.
using RowOf = std::function<Result<Json>(const Json& envelope)>;

// Searches with the index, and gives the rows to `output`. The summary says how many, and where the next page starts.
Result<Json> read_page(audit::Source& source, const audit::Query& wanted, const Paging& paging, Output& output,
                       const RowOf& row_of);

}  // namespace interlock::review
