#pragma once

#include "sandbox/undo/plan.h"

namespace interlock::sandbox::undo {

// Carries out a plan, with the rights that the thread has. All that it will replace is first made durable in `pack`, as
// the changes of the undo in `record`. So it can itself be undone, and after a crash it can be done again. What cannot
// be done moves from the plan's actions to its conflicts. After an error, no file has been replaced or removed.
Result<void> carry_out(Plan& plan, const shadow::History& history, const shadow::Roots& roots, shadow::PackWriter& pack,
                       int64_t record);

}  // namespace interlock::sandbox::undo
