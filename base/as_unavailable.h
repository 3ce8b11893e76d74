#pragma once

#include "base/result.h"

namespace interlock {

// For an error that is no fault of our caller's input, such as a damaged log or a daemon's refusal.
template <typename T>
Result<T> as_unavailable(Result<T> result) {
  if (!result) result.error().kind = Error::Kind::unavailable;
  return result;
}

}  // namespace interlock
