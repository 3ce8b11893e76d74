// Records as events of the Open Cybersecurity Schema Framework, version 1.8.0. docs/evidence.md has the mapping.
#pragma once

#include <string_view>

#include "audit/read/source.h"

namespace interlock::review {

// One event for each record, of whatever kind. What OCSF has no place for is kept under `unmapped`.
Json ocsf_event(std::string_view origin, const Json& envelope, const audit::Payload& payload);

}  // namespace interlock::review
