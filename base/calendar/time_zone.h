// Time zones as people name them. Named ones are read from the system's files, without touching the process's own zone,
// which other threads share. That one is "local".
#pragma once

#include <cctz/time_zone.h>

#include <vector>

#include "base/time/time.h"

namespace interlock {

class TimeZone {
 public:
  // UTC.
  TimeZone() = default;
  // "UTC", "+02:00", "UTC-5", "CET", "Europe/Berlin" or "local", in any case. An abbreviation that several zones share
  // is refused as ambiguous.
  static Result<TimeZone> named(std::string_view name);

  // Clock time less UTC.
  Millis offset_at(Millis instant) const;
  // When its clocks showed `clock`, earliest first: never if they skipped it, and twice if they were put back over it.
  std::vector<Millis> instants_of(Millis clock) const;

 private:
  explicit TimeZone(std::optional<cctz::time_zone> zone) : zone_(zone) {}

  // None for "local", which is left to the C library: cctz takes a TZ such as EST5EDT,M3.2.0,M11.1.0 for UTC.
  std::optional<cctz::time_zone> zone_ = cctz::utc_time_zone();
};

}  // namespace interlock
