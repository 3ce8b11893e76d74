// What a start does about the work that a crash cut off. For the journal's thread, or before there is one.
#pragma once

#include <cstdint>
#include <optional>

#include "audit/write/log.h"
#include "engine/call/call.h"

namespace interlock::engine {

Result<void> migrate_recovery(Database& database);

// Whether the session's commands have left processes behind, which can write files although no call is running.
Result<void> note_background_jobs(audit::Log& log, int64_t session, bool has_any);

// What the host's clock, by which files are stamped, said when this record was written, and when the last one was.
Result<Millis> clock_of(const Json& envelope);
Result<Millis> last_recorded_clock(audit::Log& log);

// When the last daemon wrote its last record, if it did not stop cleanly.
Result<std::optional<Millis>> time_of_crash(audit::Log& log);

// Gives each command that was running its outcome, and labels the files that it may have written unrecorded.
Result<void> recover(audit::Log& log, const Context& context, std::optional<Millis> crash);

}  // namespace interlock::engine
