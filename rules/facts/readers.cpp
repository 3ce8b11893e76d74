#include "rules/facts/readers.h"

namespace interlock::rules {
namespace {

bool is_everyone(const Readers& readers) { return includes(readers.patterns, Readers::kEveryone); }

// Those of `readers` that are surely among `others`.
Readers those_among(Readers readers, const Readers& others) {
  if (is_everyone(others)) return readers;
  std::erase_if(readers.exact, [&](const std::string& text) {
    if (includes(others.exact, text)) return false;
    if (others.patterns.empty()) return true;
    const std::vector<Destination> read = destinations_in(text);
    return read.size() != 1 || !others.include(read[0]);
  });
  std::erase_if(readers.patterns, [&](const std::string& text) { return !includes(others.patterns, text); });
  std::erase_if(readers.places, [&](const std::string& text) { return !includes(others.places, text); });
  return readers;
}

}  // namespace

bool Readers::include(const Destination& destination) const {
  if (is_everyone(*this)) return true;
  if (destination.kind == Destination::Kind::unknown) return false;
  return (destination.kind != Destination::Kind::host && includes(exact, destination.text)) ||
         std::ranges::any_of(patterns, [&](const std::string& text) {
           const Result<DestinationPattern> pattern = DestinationPattern::parse(text);
           return pattern && pattern->matches(destination);
         });
}

bool Readers::include_place(std::string_view place) const { return is_everyone(*this) || includes(places, place); }

bool Readers::are_among(const Readers& others) const { return those_among(*this, others) == *this; }

bool Readers::overlap(const Readers& others) const {
  return !those_among(*this, others).empty() || !those_among(others, *this).empty();
}

void Readers::add(const Readers& more) {
  for (const std::string& text : more.exact) {
    if (exact.size() < kMaxExact) add_once(exact, text);
  }
  add_each_once(patterns, more.patterns);
  add_each_once(places, more.places);
}

void Readers::keep_common(const Readers& others) {
  const Readers theirs = those_among(others, *this);
  *this = those_among(*this, others);
  add(theirs);
}

}  // namespace interlock::rules
