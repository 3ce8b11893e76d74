// Whatever a session has read may be in the text that its model writes, although no command reads a file for it.
#pragma once

#include "engine/state/store.h"
#include "rules/policy/policy.h"

namespace interlock::engine {

// Less the level that any file of a workspace has anyway.
sandbox::Labels above_ordinary(const std::shared_ptr<const rules::Policy>& policy, const std::string& agent,
                               const rules::Places& places, const rules::Labels& labels);
sandbox::Labels labels_of_session(const std::shared_ptr<const rules::Policy>& policy, const std::string& agent,
                                  const rules::Places& places, const rules::SessionState& session);

// Whether `write_file` leaves those on this file. It does, except in a coding agent's work on code: there every
// file would soon carry the labels of every session, and a person reviews what was written.
bool takes_session_labels(const AgentId& agent, const rules::Places& places, const std::string& path);

}  // namespace interlock::engine
