#include "audit/write/retired_keys.h"

#include <array>

namespace interlock::audit {

Result<void> migrate_retired_keys(Database& log) {
  static constexpr std::array kSteps = {
      "CREATE TABLE retired_keys(key INTEGER PRIMARY KEY, record INTEGER NOT NULL, destroyed INTEGER NOT NULL)"};
  return log.migrate("retired_keys", kSteps);
}

Result<void> retire_key(Log& log, KeyId key) {
  return log.database().run("INSERT OR IGNORE INTO retired_keys VALUES(?, ?, 0)", {key, log.size()});
}

Result<void> destroy_retired_keys(Log& log, int64_t record) {
  TRY_SET(const std::vector<Row> rows,
          log.database().all("UPDATE retired_keys SET destroyed = 1 WHERE NOT destroyed AND record <= ? RETURNING key",
                             {record}));
  std::vector<KeyId> keys;
  keys.reserve(rows.size());
  for (const Row& row : rows) keys.push_back(row.integer(0));
  return keys.empty() ? Result<void>() : log.destroy_keys(keys);
}

}  // namespace interlock::audit
