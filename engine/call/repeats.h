#pragma once

#include "engine/call/judgement.h"

namespace interlock::engine {

// How long an allow from `check` can be fetched again under its call id.
constexpr Millis kReplayWindow = 5 * kMinute;

// If the call's id has been seen and its answer still stands, puts that in `judgement` and returns true. Fails if the
// id was used for another call. `judgement` comes with its session, and its state's id and identity.
Result<bool> answer_repeat(Store& store, const rules::Policy& policy, const Call& call, Judgement& judgement);

}  // namespace interlock::engine
