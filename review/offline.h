// What the daemon does for a reviewer, while none runs.
#pragma once

#include "base/json/json.h"
#include "model/home.h"

namespace interlock::review {

// Records that this user is about to run a task. It fails unless they have the role `review`.
Result<void> record_access_offline(const Home& home, std::string_view purpose, const Json& params);

}  // namespace interlock::review
