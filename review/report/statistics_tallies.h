// Ways of counting whose memory does not grow with what is counted.
#pragma once

#include <map>
#include <string>

#include "base/json/json.h"
#include "base/time/time.h"

namespace interlock::review {

// Counts by name. Those named at the start are given even when they are 0.
class Counters {
 public:
  Counters(std::initializer_list<const char*> names) {
    for (const char* name : names) counts_[name] = 0;
  }
  void add(const std::string& name, int64_t amount = 1) { counts_[name] += amount; }
  int64_t of(const std::string& name) const { return counts_.contains(name) ? counts_.at(name) : 0; }
  Json json() const;

 private:
  std::map<std::string, int64_t> counts_;
};

inline Counters verdict_counters() { return {"allow", "ask", "deny"}; }

// The first rows of a list, and how many there are in all.
class CappedList {
 public:
  static constexpr size_t kMaxRows = 50;

  // Returns the row's place, if it was kept.
  std::optional<size_t> add(const Json& row);
  Json& at(size_t place) { return rows_[place]; }
  Json json() const { return Json::object({{"count", count_}, {"rows", rows_}}); }

 private:
  Json::Array rows_;
  int64_t count_ = 0;
};

// Verdicts by tool, agent or rule. An agent chooses those names, so only so many are told apart.
class Ranking {
 public:
  void add(const std::string& name, const std::string& verdict);
  // The busiest first, and last one with `other` for all the rest.
  Json json() const;

 private:
  std::map<std::string, Counters> named_;
  Counters others_ = verdict_counters();
};

class Durations {
 public:
  void add(Millis duration);
  // The median and the 90th percentile are rounded down to two digits.
  Json json() const;

 private:
  Millis percentile(int64_t percent) const;

  std::map<Millis, int64_t> rounded_;
  int64_t count_ = 0;
  Millis longest_ = 0;
};

}  // namespace interlock::review
