// Residency. A region is a name that an operator declares; nothing here knows where anything is.
#pragma once

#include "base/result.h"

namespace interlock {

// In lower case, so that "EU" and "eu" are one region.
Result<std::string> parse_region(std::string_view text);

// Whether data may go from a home in region `own` to `place`, which is in `declared`. Each is empty if none is
// declared, and a home without one sends anywhere.
Result<void> check_same_region(std::string_view own, std::string_view declared, std::string_view place);

}  // namespace interlock
