// A session's records as lines that a person can read, and what followed a call. For the journal's thread alone.
#pragma once

#include "engine/sessions/decision_entry.h"

namespace interlock::engine {

// The last `limit` of them below the record `before`, oldest first, with secrets masked. There may be fewer, since
// the search is bounded: if `more` is set, the answer's `before` says where to go on.
Result<Json> timeline_of(Store& store, const Session& session, int64_t before, int64_t limit);

// A decision's `view`, with the `answer` to its request and each vote's masked `note`. Like a timeline, it has any
// `damage` to the log.
Result<Json> with_answer(Store& store, const DecisionEntry& decision, Json view);

}  // namespace interlock::engine
