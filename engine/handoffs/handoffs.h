// Making statements and taking them in. For the journal's thread alone.
#pragma once

#include "engine/state/store.h"

namespace interlock::engine {

// `to` is the name or origin of a pinned host, and may be empty.
Result<Json> hand_off(Store& store, const Session& session, const std::optional<std::string>& message,
                      const std::string& to);

// A statement that cannot be verified might have said anything, so it counts as the worst that one can say.
Result<Json> receive_statement(Store& store, Session& session, std::string_view text,
                               const std::optional<std::string>& message);

}  // namespace interlock::engine
