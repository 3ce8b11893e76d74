// TEMPORARY
#pragma once

#include "audit/store/tables.h"

namespace interlock::audit {

inline Result<std::optional<std::string>> recorded_region(Database& log, int64_t first = 0) {
  return Records(log).last_region(first);
}

}  // namespace interlock::audit
