#pragma once

#include <ctime>

#include "base/time/time.h"

namespace interlock {

// Since the machine started, sleep included. Setting the clock does not change it.
inline Millis steady_time() {
  timespec time{};
  ::clock_gettime(CLOCK_BOOTTIME, &time);
  return time.tv_sec * kSecond + time.tv_nsec / 1'000'000;
}

}  // namespace interlock
