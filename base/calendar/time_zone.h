// Time zones as people name them. Named ones are read from the system's files, without touching the process's own zone,
// which other threads share. That one is "local".
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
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
  Result<std::vector<Millis>> instants_of(Millis clock) const;

 private:
  struct Change {
    Millis from = 0;
    Millis offset = 0;
  };

  static Result<TimeZone> read(const std::string& path);

  Millis first_offset_ = 0;
  std::vector<Change> changes_;
  bool is_local_ = false;
  bool goes_on_changing_ = false;  // after the last change that its file lists
};

}  // namespace interlock
