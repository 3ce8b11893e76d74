// The keys of secrets and storage that are no longer wanted. They stay listed, so that a restore can tell them from
// keys that were destroyed after its backup was made.
#pragma once

#include <cstdint>

#include "audit/write/log.h"

namespace interlock::audit {

Result<void> migrate_retired_keys(Database& log);
// Call it before the record that says so is appended.
Result<void> retire_key(Log& log, KeyId key);
// Those that were retired by this record or an earlier one, which must be durable.
Result<void> destroy_retired_keys(Log& log, int64_t record);

}  // namespace interlock::audit
