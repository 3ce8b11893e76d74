// The calls that count towards each rule's `after` and `total`. For the journal's thread alone.
#pragma once

#include "engine/state/store.h"
#include "rules/policy/policy.h"

namespace interlock::engine {

// Sets the counts and totals of `state` for these rules.
Result<void> recall_tallies(Store& store, const Session& session, const std::vector<const rules::Rule*>& rules,
                            const Json& args, rules::SessionState& state);

// `counted` are the ids of the rules that a call which has gone ahead counts towards.
Result<void> count_call(Store& store, const Session& session, const rules::Policy& policy, const Strings& counted,
                        const Json& args);

}  // namespace interlock::engine
