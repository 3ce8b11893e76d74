#include "review/read/scan.h"

#include "audit/search/search.h"

namespace interlock::review {

Result<audit::Coverage> scan_period(audit::Source& source, const audit::Period& period, audit::OnDamage on_damage,
                                    Output& output, const audit::RecordVisitor& visit) {
  TRY_SET(const audit::Run run, audit::run_of(source, period));
  return audit::scan(source, period, on_damage, [&](const StoredRecord& record) -> Result<void> {
    TRY(output.progress(record.index - run.first, run.end - run.first));
    return visit(record);
  });
}

Result<Page> read_page(audit::Source& source, const audit::Query& wanted, const Paging& paging, Output& output,
                       const RowOf& row_of) {
  Page page{.size = source.size()};
  const audit::Search how{.run = paging.run,
                          .newest_first = paging.newest,
                          .most_read = paging.limit == 0 ? 0 : INT64_MAX,
                          .progress = [&](int64_t done, int64_t total) { return output.progress(done, total); }};
  TRY_SET(const audit::Run left, audit::search(source, wanted, how, [&](const StoredRecord& record) -> Result<bool> {
            TRY_SET(const Json row, row_of(record));
            if (row.is_null()) return true;
            TRY(output.row(row));
            return ++page.matched < paging.limit;
          }));
  if (page.matched > 0 && left.first < left.end)
    page.next = paging.newest ? Json().set("before", left.end) : Json().set("after", left.first - 1);
  return page;
}

}  // namespace interlock::review
