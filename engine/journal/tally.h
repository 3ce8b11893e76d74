// What the journal has made durable since the daemon started, for metrics. Nothing here is named by an agent.
#pragma once

#include <chrono>
#include <map>

#include "engine/state/session_memory.h"
#include "model/records/record.h"

namespace interlock::engine {

struct Histogram {
  static constexpr std::array<int64_t, 12> kBounds = {250,    500,    1'000,   2'500,   5'000,     10'000,
                                                      25'000, 50'000, 100'000, 250'000, 1'000'000, 10'000'000};

  std::array<int64_t, kBounds.size()> within{};  // each bound, in microseconds
  int64_t count = 0;
  int64_t sum = 0;

  void add(std::chrono::steady_clock::duration time);
};

struct Tally {
  using Counts = std::map<std::string, int64_t, std::less<>>;

  Counts records;    // by kind
  Counts decisions;  // by verdict
  Counts outcomes;
  Counts votes;

  void count(const record::Record& record);
  void add(const Tally& other);
};

struct JournalFigures {
  Tally durable;
  Histogram commits;        // of those that added records, from the first piece of work to the sync
  int64_t refused = 0;      // pieces of work, because the log failed or hung
  bool is_failing = false;  // no record has been written since that last happened
};

}  // namespace interlock::engine
