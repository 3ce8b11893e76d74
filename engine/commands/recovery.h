// What a start does about the work that a crash cut off. For the journal's thread, or before there is one.
#pragma once

#include "engine/context/context.h"

namespace interlock::engine {

// When the last daemon wrote its last record, if it did not stop cleanly.
Result<std::optional<Millis>> time_of_crash(Store& store);

// Gives each command that was running its outcome, and labels the files that it may have written unrecorded.
Result<void> recover(Store& store, const Context& context, std::optional<Millis> crash);

}  // namespace interlock::engine
