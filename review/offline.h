// What is asked of the log itself while no daemon runs.
#pragma once

#include "base/json/json.h"
#include "model/home.h"

namespace interlock::review {

// Records that this user is about to run a task. It fails unless they have the role `review`.
Result<void> record_access_offline(const Home& home, std::string_view purpose, const Json& params);

// Whether the records say that it was created, and not deleted since. It fails if they are damaged.
Result<bool> has_named_agent(const Home& home, const std::string& name);

}  // namespace interlock::review
