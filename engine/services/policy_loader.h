// Changing the host's policy.
#pragma once

#include "engine/context/loop_state.h"
#include "engine/journal/journal.h"
#include "sandbox/pool/pool.h"

namespace interlock::engine {

// Records a policy, and voids what it outdates. `by` and `previous` are empty at a start. For the journal's thread.
Result<int64_t> record_policy(Store& store, const std::shared_ptr<const rules::Policy>& policy, const std::string& by,
                              const std::string& previous);

// Reads the policy's file again, and puts it in force once that is recorded. For the loop's thread.
void reload_policy(LoopState& state, Journal& journal, sandbox::Pool& pool, const std::string& by,
                   const Reply<Json>& reply);

}  // namespace interlock::engine
