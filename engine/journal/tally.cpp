#include "engine/journal/tally.h"

namespace interlock::engine {

void Histogram::add(std::chrono::steady_clock::duration time) {
  const int64_t micros = std::chrono::duration_cast<std::chrono::microseconds>(time).count();
  for (size_t i = 0; i < kBounds.size(); ++i) within[i] += micros <= kBounds[i] ? 1 : 0;
  ++count;
  sum += micros;
}

void Tally::count(const record::Record& record) {
  ++records[std::string(record.kind())];
  if (const auto* decision = record.as<record::Decision>())
    ++decisions[std::string(decision->unjudged ? "unjudged" : name_of(decision->verdict))];
  if (const auto* ended = record.as<record::Outcome>()) ++outcomes[std::string(codec::name_of(ended->outcome))];
  if (const auto* cast = record.as<record::Approval>(); cast != nullptr && cast->is_vote())
    ++votes[std::string(codec::name_of(cast->vote))];
}

void Tally::add(const Tally& other) {
  for (const auto counts : {&Tally::records, &Tally::decisions, &Tally::outcomes, &Tally::votes}) {
    for (const auto& [name, more] : other.*counts) (this->*counts)[name] += more;
  }
}

}  // namespace interlock::engine
