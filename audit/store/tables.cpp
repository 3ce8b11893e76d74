#include "audit/store/tables.h"

#include "audit/layout.h"

namespace interlock::audit {
namespace {

constexpr std::array kErasureTables = {R"sql(
    CREATE TABLE erasures(
      key INTEGER PRIMARY KEY, record INTEGER NOT NULL, swept INTEGER NOT NULL, payloads INTEGER NOT NULL,
      stage INTEGER NOT NULL);
    CREATE INDEX unfinished_erasures ON erasures(record) WHERE stage < 2;
  )sql"};

}  // namespace

Result<void> Tables::migrate() const {
  TRY(database_->migrate("audit", kTables));
  TRY(database_->migrate("trust", kTrustTables));
  return database_->migrate("erasures", kErasureTables);
}

Result<void> Tables::check_versions() const {
  TRY(database_->check_version("audit", kTables.size()));
  return database_->check_version("trust", kTrustTables.size());
}

std::set<KeyId> Tables::abandoned_keys() const {
  std::set<KeyId> keys = erasures().keys();
  keys.merge(table<RetiredKeys>().keys());
  return keys;
}

}  // namespace interlock::audit
