#include "approvals/people/approvers.h"

#include <array>

namespace interlock::approvals {

Result<void> Approvers::migrate(Database& database) {
  static constexpr std::array kTables = {
      "CREATE TABLE approvers(user INTEGER PRIMARY KEY, name TEXT NOT NULL, roles TEXT NOT NULL)", R"sql(
      CREATE TABLE roster(name TEXT PRIMARY KEY, person TEXT NOT NULL);
      INSERT OR IGNORE INTO roster
        SELECT name, json_object('name', name, 'user', user, 'roles', json('["' || replace(roles, ' ', '","') || '"]'))
        FROM approvers;
      DROP TABLE approvers;
      )sql"};
  return database.migrate("approvers", kTables);
}

Result<Roster> Approvers::load() {
  TRY_SET(const std::vector<Row> rows, database_.all("SELECT person FROM roster ORDER BY name"));
  std::vector<Approver> people;
  for (const Row& row : rows) {
    TRY_SET(const Json person, Json::parse(row.bytes(0)));
    people.push_back(Approver::from(person));
  }
  return Roster(std::move(people));
}

Result<void> Approvers::apply(const Json& envelope) {
  TRY_SET(Roster roster, load());
  const Approver* changed = roster.apply(envelope);
  if (changed == nullptr) return {};
  return database_.run("INSERT OR REPLACE INTO roster VALUES(?, ?)", {changed->name, changed->json().dump()});
}

}  // namespace interlock::approvals
