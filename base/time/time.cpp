#include "base/time/time.h"

#include <ctime>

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
  std::tm date{};
  date.tm_year = cursor.number(4, 9999) - 1900;
  cursor.expect("-");
  const int month = date.tm_mon = cursor.number(2, 12) - 1;
  cursor.expect("-");
  date.tm_mday = cursor.number(2, 31);
  const Millis midnight = ::timegm(&date) * kSecond;
  cursor.ok = cursor.ok && date.tm_mon == month;  // timegm moves a day that does not exist into another month
  return midnight;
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

}  // namespace

Millis wall_clock() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  return now.tv_sec * kSecond + now.tv_nsec / 1'000'000;
}

std::string format_time(Millis time) {
  const std::time_t seconds = time / kSecond;
  std::tm utc{};
  ::gmtime_r(&seconds, &utc);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_mday,
                     utc.tm_hour, utc.tm_min, utc.tm_sec, time % kSecond);
}

std::string format_duration(Millis duration) {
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
