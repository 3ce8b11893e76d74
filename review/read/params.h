// Which records a reviewer wants, as every task's parameters say it.
#pragma once

#include "audit/query/query.h"
#include "base/json/fields.h"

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

}  // namespace interlock::review
