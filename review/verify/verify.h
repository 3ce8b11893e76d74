#pragma once

#include "audit/verify/verify.h"
#include "base/json/fields.h"

namespace interlock::review {

// `key`, `since` and `witnesses`.
audit::Trust read_trust(Fields& fields);

}  // namespace interlock::review
