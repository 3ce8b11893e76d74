// The two ways in which a task goes through records: all those of a period, or a page of those that match.
#pragma once

#include "review/read/params.h"
#include "review/read/task.h"

namespace interlock::review {

// audit::scan, with its progress shown.
Result<audit::Coverage> scan_period(audit::Source& source, const audit::Period& period, audit::OnDamage on_damage,
                                    Output& output, const audit::RecordVisitor& visit);

struct Page {
  int64_t matched = 0;
  int64_t size = 0;  // of the log
  Json next;         // the parameters for the next page, if there is one
  void fields(auto& f) {
    f.always("matched", matched, "size", size);
    f.if_set("next", next);
  }
};

// Null to leave a record out.
using RowOf = std::function<Result<Json>(const StoredRecord&)>;

// Searches with the index, and gives the rows to `output`.
Result<Page> read_page(audit::Source& source, const audit::Query& wanted, const Paging& paging, Output& output,
                       const RowOf& row_of);

}  // namespace interlock::review
