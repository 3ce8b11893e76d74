// What each `interlock fleet` command does. cli/run/fleet.cpp describes them and parses their command lines.
#pragma once

#include <memory>
#include <optional>

#include "base/time/time.h"
#include "cli/command.h"
#include "cli/queue/answering.h"
#include "fleet/database/postgres.h"
#include "fleet/queue/requests.h"

namespace interlock::fleet {
using namespace cli;  // TEMPORARY

Result<int> set_up(const Invocation& given);
Result<int> ship(const Invocation& given);
Result<int> query(const Invocation& given);
Result<int> status(const Invocation& given);
Result<int> verify(const Invocation& given);
Result<int> pin(const Invocation& given);
Result<int> make_key(const Invocation& given);
Result<int> answer_with(Answering command, const Invocation& given);
Result<int> serve_console(const Invocation& given);

// Unlocks the approver's key first.
Result<std::unique_ptr<FleetRequests>> open_requests(const Invocation& given);
// Nothing if no host has ever shipped there.
Result<std::optional<Postgres>> open_to_read(const Invocation& given);
// An option such as "15m", or a number of seconds.
Result<Millis> duration_of(const Invocation& given, const std::string& option, Millis fallback);

}  // namespace interlock::fleet
