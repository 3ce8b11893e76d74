#include "audit/read/erasures.h"

#include <array>

#include "audit/read/reader.h"
#include "base/json/json.h"

namespace interlock::audit {

Result<void> migrate_erasures(Database& log) {
  // `swept` is the first record whose payload may still be there. `stage` is 1 once all are deleted, and 2 when done.
  static constexpr std::array kSteps = {R"sql(
    CREATE TABLE erasures(
      key INTEGER PRIMARY KEY, record INTEGER NOT NULL, swept INTEGER NOT NULL, payloads INTEGER NOT NULL,
      stage INTEGER NOT NULL);
    CREATE INDEX unfinished_erasures ON erasures(record) WHERE stage < 2;
  )sql"};
  return log.migrate("erasures", kSteps);
}

Result<bool> is_key_erased(Database& log, KeyId key) {
  // A log that no newer daemon has opened lacks the table.
  TRY_SET(const int64_t version, log.number("SELECT version FROM formats WHERE owner = 'erasures'"));
  if (version == 0) return false;
  TRY_SET(const std::optional<Row> row,
          log.first("SELECT body FROM erasures JOIN records ON idx = record WHERE key = ?", {key}));
  const Json record = row ? Json::parse(row->bytes(0)).value_or(Json()) : Json();
  return record["kind"] == Json("erase") && record["erased_key"] == Json(key);
}

Result<bool> ErasedKeys::has(Database& snapshot, KeyId key) {
  if (proved_.contains(key)) return true;
  TRY_SET(const bool erased, is_key_erased(snapshot, key));
  if (!erased) return false;
  TRY_SET(const int64_t record, snapshot.number("SELECT record FROM erasures WHERE key = ?", {key}));
  if (checkpoint_.empty()) {
    TRY_SET(const SignedHead head, signed_head(home_, snapshot));
    checkpoint_ = head.note;
  }
  TRY(proof_file(snapshot, record, checkpoint_));
  proved_.insert(key);
  return true;
}

bool ErasedKeys::has_since(KeyId key) {
  if (proved_.contains(key)) return true;
  Result<Database> now = open_snapshot(home_);
  if (!now || !ErasedKeys(home_).has(*now, key).value_or(false)) return false;
  proved_.insert(key);
  return true;
}

}  // namespace interlock::audit
