#pragma once

#include <functional>

#include "base/result.h"

namespace interlock {

// Takes the result of work that finishes later. It is called exactly once, on the loop's thread.
template <typename T>
using Reply = std::function<void(Result<T>)>;

}  // namespace interlock
