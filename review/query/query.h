#pragma once

#include "review/read/task.h"

namespace interlock::review {

// The records that match, or counts of them.
Task query_task(Fields& fields);
// The records of a session or a call, each as a line that a person can read.
Task timeline_task(Fields& fields);
// A decision with its call, its reason and its answer.
Task explain_task(Fields& fields);
// Every record with its payload unmasked, for judging again.
Task replay_task(Fields& fields);

}  // namespace interlock::review
