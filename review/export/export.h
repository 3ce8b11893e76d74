#pragma once

#include "review/read/task.h"

namespace interlock::review {

// The records that match, in a form for other programs.
Task export_task(Fields& fields);

}  // namespace interlock::review
