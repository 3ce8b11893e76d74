// Legal holds, which keep sessions' payloads from erasure and retention. For the journal's thread alone.
#pragma once

#include "engine/state/store.h"

namespace interlock::engine {

// `agent` and `session` may be empty. A hold covers sessions that begin later too.
Result<Json> place_hold(Store& store, const Approver& by, const std::string& agent, const std::string& session,
                        const std::string& why);
// Where there are two administrators or more, it takes two.
Result<Json> release_hold(Store& store, const Approver& by, const std::string& id, const std::string& why);
Result<Json> list_holds(Store& store, const Approver& by);

// The id of a hold that covers this session, or nothing.
Result<std::string> hold_on(Store& store, const Caller& session);
// The same for any part of an agent: all of it, or one of its sessions.
Result<std::string> hold_on_agent(Store& store, const AgentId& agent);

}  // namespace interlock::engine
