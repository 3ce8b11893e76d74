// Those who can see something already. `fields` is a stored format.
#pragma once

#include "rules/facts/destination.h"
#include "rules/text.h"

namespace interlock::rules {

// The kinds stay apart, so that an address which a stranger wrote can never pass for a pattern or a place.
struct Readers {
  Strings exact;     // the texts of destinations, from a call's arguments or output
  Strings patterns;  // from a rule, as in `trusted`
  Strings places;    // a repository as "github.com/acme/shop", an MCP server as "mcp:linear", or a part of one

  static constexpr std::string_view kEveryone = "*";
  // Further addresses are dropped, which only makes for more questions.
  static constexpr size_t kMaxExact = 100;

  bool empty() const { return exact.empty() && patterns.empty() && places.empty(); }
  bool include(const Destination& destination) const;
  bool include_place(std::string_view place) const;
  // Whether each of them is surely one of `others`.
  bool are_among(const Readers& others) const;
  bool overlap(const Readers& others) const;

  void add(const Readers& more);
  void keep_common(const Readers& others);

  void fields(auto& f) { f.if_set("exact", exact, "patterns", patterns, "places", places); }
  bool operator==(const Readers&) const = default;
};

}  // namespace interlock::rules
