// Which payload keys have been erased. The table only points to `erase` records, and those are what counts.
#pragma once

#include <set>
#include <string>

#include "audit/keys/keyring.h"
#include "base/result.h"
#include "base/sqlite/sqlite.h"

namespace interlock::audit {

Result<void> migrate_erasures(Database& log);
Result<bool> is_key_erased(Database& log, KeyId key);

// The same for a reader, who may not be reading that record: it must also be one that the log has signed.
class ErasedKeys {
 public:
  explicit ErasedKeys(std::string home) : home_(std::move(home)) {}

  // `snapshot` must be the same one each time.
  Result<bool> has(Database& snapshot, KeyId key);
  // For a key that has gone, while the reader's snapshot still has its payloads.
  bool has_since(KeyId key);

 private:
  std::string home_;
  std::string checkpoint_;  // the snapshot's. Checking it takes two signatures for each rotation, so it is done once
  std::set<KeyId> proved_;
};

}  // namespace interlock::audit
