// The roster as it stands, kept in the log's database so that a start need not read the log to learn it.
#pragma once

#include "base/result.h"
#include "base/sqlite/sqlite.h"
#include "model/people/roster.h"

namespace interlock::approvals {

using interlock::Approver;
using interlock::Roster;

class Approvers {
 public:
  static Result<void> migrate(Database& database);
  explicit Approvers(Database& database) : database_(database) {}

  Result<Roster> load();
  // Takes in an `enrol` or `revoke` record.
  Result<void> apply(const Json& envelope);

 private:
  Database& database_;
};

}  // namespace interlock::approvals
