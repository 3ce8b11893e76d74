#include "base/time/time.h"

#include <cctz/civil_time.h>

#include <chrono>

#include "base/text/text.h"

namespace interlock {
namespace {

// Reads from the front of a text, and remembers whether anything was amiss.
struct Cursor {
  std::string_view rest;
  bool ok = true;

  bool take(std::string_view any_of) {
    if (rest.empty() || !contains(any_of, rest.front())) return false;
    rest.remove_prefix(1);
    return true;
  }
  void expect(std::string_view any_of) { ok = take(any_of) && ok; }
  int number(size_t digits, int max) {
    int value = 0;
    for (size_t i = 0; i < digits; ++i) {
      value = value * 10 + (rest.empty() ? 0 : rest.front() - '0');
      expect("0123456789");
    }
    ok = ok && value <= max;
    return value;
  }
};

Millis read_date(Cursor& cursor) {
  const int year = cursor.number(4, 9999);
  cursor.expect("-");
  const int month = cursor.number(2, 12);
  cursor.expect("-");
  const cctz::civil_day date(year, month, cursor.number(2, 31));
  cursor.ok = cursor.ok && date.month() == month;  // a day that does not exist moves into another month
  return (date - cctz::civil_day()) * kDay;
}

TimeSpan read_time_of_day(Cursor& cursor) {
  Millis time = cursor.number(2, 23) * kHour;
  cursor.expect(":");
  time += cursor.number(2, 59) * kMinute;
  Millis unit = kMinute;
  if (cursor.take(":")) {
    time += cursor.number(2, 59) * kSecond;
    unit = kSecond;
  }
  if (unit == kSecond && cursor.take(".,")) {
    do {
      const int digit = cursor.number(1, 9);
      if (unit > 1) time += digit * (unit /= 10);
    } while (!cursor.rest.empty() && is_digit(cursor.rest.front()));
  }
  return {time, time + unit - 1};
}

Millis read_zone(Cursor& cursor) {
  cursor.take(" ");
  if (cursor.rest.empty() || cursor.take("Zz")) return 0;
  const int sign = cursor.rest.front() == '-' ? -1 : 1;
  cursor.expect("+-");
  const Millis hours = cursor.number(2, 23) * kHour;
  cursor.take(":");
  return sign * (hours + (cursor.rest.empty() ? 0 : cursor.number(2, 59) * kMinute));
}

template <typename Clock>
Millis time_on() {
  return std::chrono::floor<std::chrono::milliseconds>(Clock::now().time_since_epoch()).count();
}

}  // namespace

Millis wall_clock() { return time_on<std::chrono::system_clock>(); }
Millis monotonic_clock() { return time_on<std::chrono::steady_clock>(); }

std::string format_time(Millis time) {
  const cctz::civil_second utc = cctz::civil_second() + time / kSecond;
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", utc.year(), utc.month(), utc.day(), utc.hour(),
                     utc.minute(), utc.second(), time % kSecond);
}

std::string format_duration(Millis duration) {
  if (duration >= 4 * kDay) return fmt::format("{}d", duration / kDay);
  if (duration >= 2 * kHour) return fmt::format("{}h", duration / kHour);
  if (duration >= 2 * kMinute) return fmt::format("{}m", duration / kMinute);
  return fmt::format("{}s", std::max<Millis>(duration, 0) / kSecond);
}

std::optional<Millis> parse_duration(std::string_view text) {
  constexpr std::pair<std::string_view, Millis> kUnits[] = {
      {"seconds", kSecond}, {"secs", kSecond}, {"minutes", kMinute}, {"mins", kMinute},
      {"hours", kHour},     {"hrs", kHour},    {"days", kDay},       {"weeks", 7 * kDay}};
  constexpr uint64_t kMaxCount = 1'000'000'000;
  text = trim(text);
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::optional<uint64_t> count = parse_count(text.substr(0, digits));
  const std::string unit = lower(trim(text.substr(digits)));
  if (!count || *count > kMaxCount || unit.empty()) return {};
  for (const auto& [name, length] : kUnits) {
    if (name.starts_with(unit)) return static_cast<Millis>(*count) * length;
  }
  return {};
}

Result<TimeSpan> parse_time(std::string_view text) {
  Cursor cursor{trim(text)};
  Millis start = read_date(cursor);
  TimeSpan span{0, kDay - 1};
  if (cursor.take("Tt ")) {
    span = read_time_of_day(cursor);
    start -= read_zone(cursor);
  }
  if (!cursor.ok || !cursor.rest.empty()) {
    return invalid("\"{}\" is not a time; write it as 2026-03-01 or 2026-03-01T14:30:00Z", shorten(text, 60));
  }
  return TimeSpan{start + span.first, start + span.last};
}

}  // namespace interlock
