// What the programs behind bench/speed.py share.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

#include "base/json/json.h"
#include "base/text/text.h"

namespace interlock::bench {

constexpr size_t kMaxInputBytes = 1 << 30;

inline double now_micros() {
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline Json spread_of(std::vector<double> micros) {
  std::ranges::sort(micros);
  const auto at = [&](size_t percent) {
    return Json::Decimal{fmt::format("{:.2f}", micros[micros.size() * percent / 100])};
  };
  return Json::object({{"median", at(50)}, {"p99", at(99)}});
}

// Prints what `measure` makes of the command line, and returns the exit code.
inline int report(Result<Json> (*measure)(const Strings&), int argc, char** argv) noexcept try {
  const Result<Json> figures = measure(Strings(argv + 1, argv + argc));
  fmt::print(figures ? stdout : stderr, "{}\n", figures ? figures->dump() : figures.error().message);
  return figures ? 0 : 3;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 3;
}

}  // namespace interlock::bench
