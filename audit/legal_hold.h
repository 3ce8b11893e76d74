#pragma once

#include <string_view>

#include "base/json/json.h"

namespace interlock::audit {

// Whether the hold that the record `placed` made covers a session, named as in any of its records. A hold that names
// neither an agent nor a session covers all.
inline bool hold_covers(const Json& placed, const Json& session) {
  const auto agrees = [&](const Json& wanted, std::string_view field) {
    return wanted.is_null() || wanted == session[field];
  };
  return agrees(placed["of_agent"], "agent") && agrees(placed["of_session"], "session");
}

}  // namespace interlock::audit
