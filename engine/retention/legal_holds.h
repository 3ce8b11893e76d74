// Legal holds, which keep sessions' payloads from erasure and retention. For the journal's thread alone.
#pragma once

#include <string>

#include "audit/write/log.h"
#include "engine/call/call.h"
#include "model/people/roster.h"

namespace interlock::engine {

Result<void> migrate_holds(Database& database);

// `agent` and `session` may be empty. A hold covers sessions that begin later too.
Result<Json> place_hold(audit::Log& log, const Approver& by, const std::string& agent, const std::string& session,
                        const std::string& why);
// Where there are two administrators or more, it takes two.
Result<Json> release_hold(audit::Log& log, const Approver& by, const std::string& id, const std::string& why);
Result<Json> list_holds(audit::Log& log, const Approver& by);

// The id of a hold that covers this session, or nothing.
Result<std::string> hold_on(audit::Log& log, const Caller& session);
// The same for any part of an agent: all of it, or one of its sessions.
Result<std::string> hold_on_agent(audit::Log& log, const Caller& agent);

}  // namespace interlock::engine
