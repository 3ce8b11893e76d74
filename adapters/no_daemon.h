// What to do about a socket that cannot be connected to.
#pragma once

#include <cerrno>
#include <system_error>

#include "base/result.h"

namespace interlock::adapters {

// `cause` is the failure to connect, which ends in the system's own words.
inline Failure no_daemon(const std::string& home, const Error& cause) {
  const std::string why = cause.message.substr(cause.message.rfind(": ") + 2);
  if (why != std::generic_category().message(EACCES)) {
    return unavailable("no daemon answers in {} ({}); start one with `interlock serve`", home, why);
  }
  return unavailable("this user may not ask that of the daemon in {}; {}, then log in again", home,
                     cause.message.find("/operator.sock: ") != std::string::npos
                         ? "join its --operator-group (interlock-operators, for the system's unit)"
                         : "join its --agent-group (interlock, for the system's unit)");
}

}  // namespace interlock::adapters
