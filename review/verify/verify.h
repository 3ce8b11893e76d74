#pragma once

#include "audit/verify/verify.h"
#include "review/read/task.h"

namespace interlock::review {

// `key`, `since` and `witnesses`.
audit::Trust read_trust(Fields& fields);

// Checks the whole log.
Task verify_task(Fields& fields);
// Only proves a period's records against the latest checkpoint.
Task cover_task(Fields& fields);

}  // namespace interlock::review
