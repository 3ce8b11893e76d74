#include "engine/journal/tally.h"

namespace interlock::engine {

void Histogram::add(std::chrono::steady_clock::duration time) {
  const int64_t micros = std::chrono::duration_cast<std::chrono::microseconds>(time).count();
  for (size_t i = 0; i < kBounds.size(); ++i) within[i] += micros <= kBounds[i] ? 1 : 0;
  ++count;
  sum += micros;
}

void Tally::count(const Json& envelope) {
  const std::string& kind = envelope["kind"].string();
  ++records[kind];
  if (kind == "decision") ++decisions[envelope["unjudged"].boolean() ? "unjudged" : envelope["verdict"].string()];
  if (kind == "outcome") ++outcomes[envelope["outcome"].string()];
  if (kind == "approval" && envelope["vote"].is_string()) ++votes[envelope["vote"].string()];
}

void Tally::add(const Tally& other) {
  for (const auto counts : {&Tally::records, &Tally::decisions, &Tally::outcomes, &Tally::votes}) {
    for (const auto& [name, more] : other.*counts) (this->*counts)[name] += more;
  }
}

}  // namespace interlock::engine
