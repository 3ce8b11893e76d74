// The figures of a period, for the report and for charts. docs/evidence.md describes the summary.
#pragma once

#include "audit/read/evidence.h"
#include "review/task.h"

namespace interlock::review {

constexpr int kStatisticsVersion = 1;

// Reads envelopes alone. Every list in it is capped, so its size does not grow with the log.
Result<Json> statistics_of(audit::Source& source, const audit::Period& period, Output& output);

}  // namespace interlock::review
