// Keeping the log in step with the stops. For the journal's thread alone.
#pragma once

#include "engine/context/context.h"

namespace interlock::engine {

// Records each of `stops` that the log does not have yet, and makes its agents' open requests void.
Result<void> record_stops(Store& store, const Stops& stops);
// Adds those that the log has and that were never lifted, so that removing a file is no way to resume.
Result<void> add_recorded_stops(Store& store, Stops& stops);
Result<void> record_resume(Store& store, const std::string& agent, const std::string& by);

}  // namespace interlock::engine
