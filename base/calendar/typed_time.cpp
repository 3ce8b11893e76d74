#include "base/calendar/typed_time.h"

#include <array>

#include "base/calendar/time_zone.h"
#include "base/text/text.h"

namespace interlock {
namespace {

constexpr size_t kMaxTypedBytes = 100;
constexpr std::array<std::string_view, 12> kMonths = {"January",   "February", "March",    "April",
                                                      "May",       "June",     "July",     "August",
                                                      "September", "October",  "November", "December"};
constexpr std::array<std::string_view, 7> kWeekdays = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                                       "Friday", "Saturday", "Sunday"};

// The pieces of a written time, in lower case but for the zone.
struct Written {
  Strings date;
  std::string clock;
  std::string half;  // "am" or "pm"
  std::string zone;
};

// From 1; 0 if `word` is no name, nor the first three or more letters of one.
template <typename Names>
int position_in(const Names& names, std::string_view word) {
  if (word.ends_with('.')) word.remove_suffix(1);
  const auto found = std::ranges::find_if(names, [&](std::string_view name) { return lower(name).starts_with(word); });
  return word.size() < 3 || found == names.end() ? 0 : static_cast<int>(found - names.begin()) + 1;
}

bool is_short_number(std::string_view word) {
  return !word.empty() && word.size() <= 8 && std::ranges::all_of(word, is_digit);
}

Failure not_a_time() {
  return invalid("it is not a time; write it as 2026-03-01, 2026-03-01T14:30:00Z, yesterday or 7d");
}

Strings words_in(std::string text) {
  for (size_t at = 0; at < text.size(); ++at) {
    const bool between_digits = at > 0 && is_digit(text[at - 1]) && at + 1 < text.size() && is_digit(text[at + 1]);
    if (is_space(text[at]) || text[at] == ',' || (lower(text[at]) == 't' && between_digits)) text[at] = ' ';
  }
  Strings words;
  for (const std::string_view word : split(text, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

// "14:30", "2:30pm", "2pm" or "14:30:00+02:00". Returns whether it was one.
bool take_clock(const std::string& word, Written& written) {
  const size_t end = std::min(word.find_first_not_of("0123456789:."), word.size());
  const std::string rest = lower(word.substr(end));
  const bool has_half = rest == "am" || rest == "pm";
  if (end == 0 || !written.clock.empty() || (!has_half && !contains(word.substr(0, end), ':'))) return false;
  written.clock = word.substr(0, end);
  (has_half ? written.half : written.zone) = rest;
  return true;
}

void take_date(std::string word, Written& written) {
  std::ranges::replace_if(word, [](char c) { return c == '/' || c == '.'; }, '-');
  if (word.ends_with('-')) word.pop_back();
  for (std::string_view piece : split(word, '-')) {
    for (const std::string_view ending : {"st", "nd", "rd", "th"}) {
      if (piece.ends_with(ending) && is_digit(piece.front())) piece.remove_suffix(2);
    }
    written.date.emplace_back(piece);
  }
}

Result<Written> take_apart(std::string_view text) {
  Written written;
  const Strings words = words_in(std::string(text));
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string word = lower(words[i]);
    const bool half_follows = i + 1 < words.size() && (lower(words[i + 1]) == "am" || lower(words[i + 1]) == "pm");
    if (word == "at" || word == "of" || (i == 0 && words.size() > 2 && position_in(kWeekdays, word) != 0)) continue;
    if (take_clock(half_follows ? word + words[i + 1] : words[i], written)) {
      i += half_follows ? 1 : 0;
    } else if (is_digit(word.front()) || word == "today" || word == "yesterday" || position_in(kMonths, word) != 0) {
      take_date(word, written);
    } else if (written.zone.empty() && i > 0) {
      written.zone = words[i];
    } else {
      return not_a_time();
    }
  }
  return written;
}

Result<TimeSpan> day_span(int year, int month, int day) {
  const Result<TimeSpan> span = parse_time(fmt::format("{:04}-{:02}-{:02}", year, month, day));
  return span ? span : invalid("there is no such day");
}

Result<TimeSpan> month_span(int year, int month) {
  TRY_SET(const TimeSpan first, day_span(year, month, 1));
  const cctz::civil_day next = cctz::civil_month(year, month) + 1;
  return TimeSpan{first.first, (next - cctz::civil_day()) * kDay - 1};
}

Result<TimeSpan> day_in_numbers(const Strings& date) {
  const int one = std::stoi(date[0]);
  const int two = std::stoi(date[1]);
  const int three = std::stoi(date[2]);
  if (date[0].size() == 4) return day_span(one, two, three);
  if (date[2].size() != 4) return invalid("it is ambiguous which part is the year; write it as 2026-03-01");
  const Result<TimeSpan> day_first = day_span(three, two, one);
  const Result<TimeSpan> month_first = day_span(three, one, two);
  if (!day_first || !month_first || one == two) return day_first ? day_first : month_first;
  return invalid("it is ambiguous: write {:04}-{:02}-{:02} for {} {}, or {:04}-{:02}-{:02} for {} {}", three, two, one,
                 one, kMonths[two - 1], three, one, two, two, kMonths[one - 1]);
}

Result<TimeSpan> date_with_name(Strings date, size_t named) {
  const int month = position_in(kMonths, date[named]);
  date.erase(date.begin() + static_cast<ptrdiff_t>(named));
  if (date.size() > 2 || !std::ranges::all_of(date, is_short_number)) return not_a_time();
  if (date.size() == 2 && date[0].size() == 4) std::swap(date[0], date[1]);
  if (date.empty() || date.back().size() != 4) return invalid("its year is ambiguous; give all four digits of it");
  const int year = std::stoi(date.back());
  return date.size() == 1 ? month_span(year, month) : day_span(year, month, std::stoi(date[0]));
}

// As the zone's clocks show it. `now` is what they show.
Result<TimeSpan> days_meant(const Strings& date, Millis now) {
  if (date.empty() || date == Strings{"today"} || date == Strings{"yesterday"}) {
    const Millis midnight = now - now % kDay - (includes(date, "yesterday") ? kDay : 0);
    return TimeSpan{midnight, midnight + kDay - 1};
  }
  for (size_t i = 0; i < date.size(); ++i) {
    if (position_in(kMonths, date[i]) != 0) return date_with_name(date, i);
  }
  if (!std::ranges::all_of(date, is_short_number)) return not_a_time();
  if (date.size() == 3) return day_in_numbers(date);
  const int first = std::stoi(date[0]);
  if (date.size() == 1 && date[0].size() == 8) return day_span(first / 10000, first / 100 % 100, first % 100);
  if (date.size() == 2 && date[0].size() == 4) return month_span(first, std::stoi(date[1]));
  if (date.size() == 2) return invalid("it is ambiguous; write year, month and day, as 2026-03-01");
  return not_a_time();
}

Result<TimeSpan> time_of_day_meant(const Written& written) {
  const size_t colon = std::min(written.clock.find(':'), written.clock.size());
  if (!is_short_number(written.clock.substr(0, colon))) return not_a_time();
  int hour = std::stoi(written.clock);
  if (!written.half.empty() && (hour < 1 || hour > 12)) return not_a_time();
  if (!written.half.empty()) hour = hour % 12 + (written.half == "pm" ? 12 : 0);
  const std::string rest = colon < written.clock.size() ? written.clock.substr(colon) : ":00";
  const Result<TimeSpan> span = parse_time(fmt::format("1970-01-01T{:02}{}", hour, rest));
  return span ? span : invalid("there is no such time of day");
}

// Some zones skip or repeat midnight.
Millis start_of_day(const TimeZone& zone, Millis midnight) {
  const std::vector<Millis> instants = zone.instants_of(midnight);
  return instants.empty() ? midnight - zone.offset_at(midnight - kDay) : instants.front();
}

Result<TimeSpan> span_meant(std::string_view text, Millis now) {
  TRY_SET(const Written written, take_apart(text));
  if (written.date.empty() && written.clock.empty()) return not_a_time();
  TRY_SET(const TimeZone zone, written.zone.empty() ? TimeZone() : TimeZone::named(written.zone));
  TRY_SET(const TimeSpan days, days_meant(written.date, now + zone.offset_at(now)));
  if (written.clock.empty()) return TimeSpan{start_of_day(zone, days.first), start_of_day(zone, days.last + 1) - 1};
  if (days.last - days.first > kDay) return not_a_time();
  TRY_SET(const TimeSpan clock, time_of_day_meant(written));
  const std::vector<Millis> instants = zone.instants_of(days.first + clock.first);
  if (instants.empty()) return invalid("the clocks there skipped it");
  if (instants.size() > 1) {
    return invalid("it is ambiguous, since the clocks there went back: write {} or {}", format_time(instants[0]),
                   format_time(instants[1]));
  }
  return TimeSpan{instants[0], instants[0] + clock.last - clock.first};
}

std::optional<Millis> time_back(std::string_view text) {
  if (text == "now") return 0;
  if (text.ends_with(" ago")) text.remove_suffix(4);
  if (text.starts_with("last ")) text.remove_prefix(5);
  return parse_duration(text.substr(text.starts_with('-') ? 1 : 0));
}

}  // namespace

Result<TimeSpan> parse_typed_time(std::string_view text, Millis now) {
  text = trim(text);
  if (const Result<TimeSpan> exact = parse_time(text)) return exact;
  Result<TimeSpan> span = not_a_time();
  if (const std::optional<Millis> back = time_back(lower(text))) {
    const Millis then = std::max<Millis>(now - *back, 0);
    span = TimeSpan{then, then};
    if (text.ends_with('M'))
      span = invalid("it is ambiguous between minutes and months; write min, or a number of days");
  } else if (text.size() <= kMaxTypedBytes) {
    span = span_meant(text, now);
  }
  return span ? span : invalid("\"{}\": {}", shorten(text, 60), span.error().message);
}

}  // namespace interlock
