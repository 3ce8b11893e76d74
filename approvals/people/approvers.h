// The roster as it stands, kept in the log's database so that a start need not read the log to learn it.
#pragma once

#include "base/sqlite/table.h"
#include "model/people/roster.h"

namespace interlock::approvals {

class Approvers : public Table {
 public:
  using Table::Table;
  Result<void> migrate();

  Result<Roster> load();
  // Takes in an `enrol` or `revoke` record.
  Result<void> apply(const record::Record& record);
};

}  // namespace interlock::approvals
