#include "base/result.h"

#include <cerrno>
#include <system_error>

namespace interlock {

Failure system_failure(std::string_view action, std::string_view subject) {
  const int code = errno;
  return unavailable("cannot {} {}: {}", action, subject, std::generic_category().message(code));
}

}  // namespace interlock
