#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/result.h"
#include "base/sqlite/sqlite.h"

namespace interlock::audit {

// The region in the last `policy` record from `first` on, which is empty if that declares none. Nothing if there is no
// such record.
Result<std::optional<std::string>> recorded_region(Database& log, int64_t first = 0);

}  // namespace interlock::audit
