#pragma once

#include "model/records/retention.h"

namespace interlock::audit {

// A hold that names neither an agent nor a session covers all.
inline bool hold_covers(const record::Hold& hold, const record::Subject& subject) {
  return (hold.of_agent.empty() || hold.of_agent == subject.agent) &&
         (hold.of_session.empty() || hold.of_session == subject.session);
}

}  // namespace interlock::audit
