// What a hook asks the daemon about one event.
#pragma once

#include "adapters/hooks/reply.h"
#include "base/time/time.h"

namespace interlock::hooks {

// The most that a hook takes, beside waiting for a person.
constexpr Millis kTimeToJudge = 9 * kSecond;
// An output may be long, and nothing hangs on the answer.
constexpr Millis kTimeToReport = 25 * kSecond;

// `started` is when the hook did, on the monotonic clock. It ends the process if the daemon does not answer in time.
Result<Answer> handle(const Event& event, const Options& options, Millis started);

}  // namespace interlock::hooks
