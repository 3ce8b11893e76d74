// Labels that pass from session to session through a memory tool or another store. For the journal's thread alone.
#pragma once

#include "engine/state/store.h"
#include "rules/policy/policy.h"

namespace interlock::engine {

// All that a session may have read, as another session gets it.
rules::Labels labels_to_pass(const Session& session, const std::string& cause);
// For labels whose sources are lost: nobody may read the data, and no result concerns the stranger.
rules::Labels labels_from_levels(int data, int untrusted, const std::string& cause);
// Records that the session takes on these labels, and raises its own. Returns whether they rose.
Result<bool> take_labels(Store& store, Session& session, record::Receive fields, const rules::Labels& labels,
                         const std::string& problem = "");

// `keys` are plain. `decision` is the record of the call that stores, if there is one.
Result<void> leave_labels(Store& store, const Session& session, const rules::StoreUse& use, const Strings& keys,
                          int64_t decision = 0);
// Returns whether the session's labels rose.
Result<bool> take_stored_labels(Store& store, Session& session, const std::string& name, const Strings& keys);

// Sets what `state` has recalled for these rules.
Result<void> recall_stored(Store& store, const Session& session, const std::vector<const rules::Rule*>& rules,
                           const Json& args, rules::SessionState& state);
// For a call that has gone ahead, and that counts towards the rules `counted`.
Result<void> store_by_rules(Store& store, const Session& session, const rules::Policy& policy, const Strings& counted,
                            const Json& args, int64_t decision);
// For one that has ended, since it may have found what was stored after it was judged. Returns whether labels rose.
Result<bool> recall_by_rules(Store& store, Session& session, const rules::Policy& policy, const Strings& counted,
                             const Json& args);

}  // namespace interlock::engine
