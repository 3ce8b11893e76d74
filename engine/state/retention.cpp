#include "engine/state/retention.h"

namespace interlock::engine {

Result<void> LegalHolds::migrate() {
  static constexpr std::array kSteps = {
      "CREATE TABLE holds(record INTEGER PRIMARY KEY, release_asked_by TEXT NOT NULL)"};
  return database_.migrate("holds", kSteps);
}

Result<std::vector<LegalHolds::InForce>> LegalHolds::all() {
  TRY_SET(const std::vector<Row> rows, database_.all("SELECT record, release_asked_by FROM holds ORDER BY record"));
  std::vector<InForce> holds;
  for (const Row& row : rows) {
    TRY_SET(const record::Record placed, log_.read(row.integer(0)));
    if (!placed.is<record::Hold>()) return unavailable("the table of holds was altered; run `interlock audit verify`");
    holds.push_back({placed, *placed.as<record::Hold>(), row.bytes(1)});
  }
  return holds;
}

Result<void> LegalHolds::save(int64_t record, const std::string& release_asked_by) {
  return database_.run("REPLACE INTO holds VALUES(?, ?)", {record, release_asked_by});
}

Result<void> LegalHolds::remove(int64_t record) {
  return database_.run("DELETE FROM holds WHERE record = ?", {record});
}

Result<void> RetentionRuns::migrate() {
  static constexpr std::array kSteps = {
      "CREATE TABLE retention(last INTEGER NOT NULL); INSERT INTO retention VALUES(0)"};
  return database_.migrate("retention", kSteps);
}

}  // namespace interlock::engine
