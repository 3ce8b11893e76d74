#pragma once

#include "base/result.h"
#include "sandbox/channel/history_query.h"

namespace interlock::sandbox::history {

// From here on this process has the query's user, can only read files and print, and is ended after a few seconds. Its
// folder is descriptor 3.
Result<void> confine(const HistoryQuery& query);

}  // namespace interlock::sandbox::history
