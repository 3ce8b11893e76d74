#include "approvals/approvers.h"

#include <array>

namespace interlock::approvals {

Result<void> Approvers::migrate(Database& database) {
  static constexpr std::array kTables = {
      "CREATE TABLE approvers(user INTEGER PRIMARY KEY, name TEXT NOT NULL, roles TEXT NOT NULL)"};
  return database.migrate("approvers", kTables);
}

Result<void> Approvers::enrol(const Approver& approver) {
  return database_.run("INSERT INTO approvers VALUES(?, ?, ?)",
                       {approver.user, approver.name, join(approver.roles, " ")});
}

Result<std::optional<Approver>> Approvers::of_user(uid_t user) {
  TRY_SET(const std::optional<Row> row, database_.first("SELECT name, roles FROM approvers WHERE user = ?", {user}));
  if (!row) return std::optional<Approver>();
  const std::vector<std::string_view> roles = split(row->bytes(1), ' ');
  return std::optional(Approver{row->bytes(0), user, {roles.begin(), roles.end()}});
}

}  // namespace interlock::approvals
