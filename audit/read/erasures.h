// TEMPORARY
#pragma once

#include "audit/store/tables.h"

namespace interlock::audit {

inline Result<bool> is_key_erased(Database& log, KeyId key) {
  TRY_SET(const auto erase, Erasures(log).record_of(key));
  return erase.has_value();
}

}  // namespace interlock::audit
