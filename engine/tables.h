#pragma once

#include "base/result.h"
#include "base/sqlite/sqlite.h"

namespace interlock::engine {

// Brings all the working state in the log's database up to date. Call it inside a transaction.
Result<void> migrate_tables(Database& database);

}  // namespace interlock::engine
