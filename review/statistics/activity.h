#pragma once

#include "audit/store/tables.h"

namespace interlock::review {

// The log's size, and a count of the decisions among its last records. It costs the same however long the log is, and
// reads no payload.
Result<Json> recent_activity(const audit::Tables& log);

}  // namespace interlock::review
