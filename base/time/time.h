// Wall-clock time, as milliseconds since 1970 in UTC.
#pragma once

#include <cstdint>
#include <optional>

#include "base/result.h"

namespace interlock {

using Millis = int64_t;

constexpr Millis kSecond = 1000;
constexpr Millis kMinute = 60 * kSecond;
constexpr Millis kHour = 60 * kMinute;
constexpr Millis kDay = 24 * kHour;

Millis wall_clock();
// For deadlines: it is never set back, and counts from no particular time.
Millis monotonic_clock();

// RFC 3339 in UTC with milliseconds. The width is fixed, so these sort as the times do.
std::string format_time(Millis time);
// "45s", "12m" or "3h", rounded down.
std::string format_duration(Millis duration);

// "90s", "15 minutes", "8h", "7d" or "2 weeks". Nothing if `text` is not of that form.
std::optional<Millis> parse_duration(std::string_view text);

// The first and last millisecond that a written time covers: a date is a whole day.
struct TimeSpan {
  Millis first = 0;
  Millis last = 0;
};

// YYYY-MM-DD, optionally with HH:MM[:SS[.fff]] after a "T" or a space, optionally with a zone. Without one, UTC.
Result<TimeSpan> parse_time(std::string_view text);

}  // namespace interlock
