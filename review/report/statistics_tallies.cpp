#include "review/report/statistics_tallies.h"

#include <algorithm>

namespace interlock::review {
namespace {

constexpr size_t kMaxRankedNames = 5000;
constexpr size_t kRankedRows = 10;
// What the durations are counted up to, each without its end.
constexpr Millis kDurationBounds[] = {2 * kSecond, 10 * kSecond, 30 * kSecond, 2 * kMinute, 10 * kMinute, kHour};

int64_t calls_in(const Counters& verdicts) { return verdicts.of("allow") + verdicts.of("ask") + verdicts.of("deny"); }

}  // namespace

Json Counters::json() const {
  Json json = Json::object();
  for (const auto& [name, count] : counts_) json.set(name, count);
  return json;
}

std::optional<size_t> CappedList::add(const Json& row) {
  ++count_;
  if (rows_.size() >= kMaxRows) return {};
  Json& kept = rows_.emplace_back(row);
  for (const std::string_view key : {"v", "prev", "payload", "payload_key"}) kept.erase(key);
  return rows_.size() - 1;
}

void Ranking::add(const std::string& name, const std::string& verdict) {
  auto known = named_.find(name);
  if (known == named_.end() && named_.size() < kMaxRankedNames) known = named_.emplace(name, verdict_counters()).first;
  (known == named_.end() ? others_ : known->second).add(verdict);
}

Json Ranking::json() const {
  std::multimap<int64_t, const decltype(named_)::value_type*, std::greater<>> busiest;
  for (const auto& entry : named_) busiest.emplace(calls_in(entry.second), &entry);
  Json rows = Json::Array();
  Counters others = others_;
  for (const auto& [calls, entry] : busiest) {
    if (rows.items().size() < kRankedRows) {
      rows.push(entry->second.json().set("name", entry->first));
    } else {
      for (const char* verdict : {"allow", "ask", "deny"}) others.add(verdict, entry->second.of(verdict));
    }
  }
  return calls_in(others) > 0 ? rows.push(others.json().set("other", true)) : rows;
}

void Durations::add(Millis duration) {
  Millis unit = 1;
  while (duration / unit >= 100) unit *= 10;
  ++rounded_[duration / unit * unit];
  ++count_;
  longest_ = std::max(longest_, duration);
}

Millis Durations::percentile(int64_t percent) const {
  int64_t seen = 0;
  for (const auto& [duration, count] : rounded_) {
    seen += count;
    if (seen * 100 >= count_ * percent) return duration;
  }
  return 0;
}

Json Durations::json() const {
  int64_t counts[std::size(kDurationBounds) + 1] = {};
  for (const auto& [duration, count] : rounded_)
    counts[std::ranges::upper_bound(kDurationBounds, duration) - std::begin(kDurationBounds)] += count;
  Json bands = Json::Array();
  for (size_t band = 0; band < std::size(counts); ++band) {
    const Json bound = band < std::size(kDurationBounds) ? Json(kDurationBounds[band]) : Json();
    bands.push(Json::object({{"under_ms", bound}, {"count", counts[band]}}));
  }
  return Json::object({{"count", count_},
                       {"median_ms", percentile(50)},
                       {"p90_ms", percentile(90)},
                       {"max_ms", longest_},
                       {"bands", bands}});
}

}  // namespace interlock::review
