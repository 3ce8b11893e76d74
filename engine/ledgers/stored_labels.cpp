#include "engine/ledgers/stored_labels.h"

namespace interlock::engine {

Result<void> StoredLabels::migrate() {
  static constexpr std::array kSteps = {R"sql(
    CREATE TABLE stored_labels(
      store TEXT, owner TEXT, slot BLOB, record INTEGER, data INTEGER NOT NULL, untrusted INTEGER NOT NULL,
      PRIMARY KEY(store, owner, slot, record)) WITHOUT ROWID;
  )sql"};
  return database_.migrate("stored_labels", kSteps);
}

Result<std::vector<StoredLabels::Entry>> StoredLabels::of(const Slot& slot) {
  TRY_SET(const std::vector<Row> rows,
          database_.all("SELECT record, data, untrusted FROM stored_labels WHERE store = ? AND owner = ? AND slot = ?",
                        {slot.store, slot.owner, Blob{slot.name}}));
  std::vector<Entry> entries;
  entries.reserve(rows.size());
  for (const Row& row : rows)
    entries.push_back({row.integer(0), static_cast<int>(row.integer(1)), static_cast<int>(row.integer(2))});
  return entries;
}

Result<void> StoredLabels::replace(const Slot& slot, const std::vector<Entry>& entries) {
  TRY(database_.run("DELETE FROM stored_labels WHERE store = ? AND owner = ? AND slot = ?",
                    {slot.store, slot.owner, Blob{slot.name}}));
  for (const Entry& entry : entries) {
    TRY(database_.run("INSERT INTO stored_labels VALUES(?, ?, ?, ?, ?, ?)",
                      {slot.store, slot.owner, Blob{slot.name}, entry.record, entry.data, entry.untrusted}));
  }
  return {};
}

Result<std::vector<StoredLabels::Summary>> StoredLabels::summaries() {
  TRY_SET(const std::vector<Row> rows,
          database_.all("SELECT store, count(DISTINCT slot) FILTER (WHERE length(slot) > 1), max(data), max(untrusted) "
                        "FROM stored_labels GROUP BY store ORDER BY store"));
  std::vector<Summary> all;
  all.reserve(rows.size());
  for (const Row& row : rows)
    all.push_back({row.bytes(0), row.integer(1), static_cast<int>(row.integer(2)), static_cast<int>(row.integer(3))});
  return all;
}

Result<bool> StoredLabels::clear(const std::string& store) {
  TRY_SET(const int64_t any, database_.number("SELECT 1 FROM stored_labels WHERE store = ? LIMIT 1", {store}));
  TRY(database_.run("DELETE FROM stored_labels WHERE store = ?", {store}));
  return any != 0;
}

Result<void> StoredLabels::remove_all(const std::string& owner) {
  return database_.run("DELETE FROM stored_labels WHERE owner = ?", {owner});
}

}  // namespace interlock::engine
