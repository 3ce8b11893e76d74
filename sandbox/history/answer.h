#pragma once

#include "base/result.h"
#include "sandbox/channel/history_query.h"

namespace interlock::sandbox::history {

// Before the process is confined.
void start_library();

// From the objects in the current folder. Each is checked against its name, and no configuration or reference is read,
// so whoever wrote the folder can hide an answer and cannot forge one.
Result<std::string> answer(const HistoryQuery& query);

}  // namespace interlock::sandbox::history
