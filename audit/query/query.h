// Which records a reviewer wants, and whether one record is among them.
#pragma once

#include "audit/read/evidence.h"

namespace interlock::audit {

// Every condition must hold.
struct Query {
  struct Scores {
    int64_t low = 0;  // both ends are included
    int64_t high = 100;
  };

  std::map<std::string, std::string, std::less<>> equal;  // by the name of a facet, as `tidy_value` gives them
  Period period;
  std::optional<Scores> score;
  std::string text;    // somewhere in the payload, as `fold_case` gives it
  Strings full_paths;  // that a relative `file` is known to stand for

  bool needs_payloads() const;
  // Whether it has no condition, or none but its period.
  bool is_only_a_period() const { return equal.empty() && !score && text.empty(); }
};

enum class Match {
  no,
  yes,
  erased,  // its envelope matches, and the payload that would settle it is erased or damaged
};

// A folder that a call read or wrote whole, and that holds the wanted `file`.
std::optional<std::string> folder_holding(const Query& wanted, const Json& payload);

// The conditions that need no payload, the period among them.
bool matches_envelope(const Query& wanted, const record::Record& record);
// If it has to open the payload, that is left in `opened`.
Result<Match> match(Source& source, const Query& wanted, const record::Record& record, Json* opened = nullptr);

}  // namespace interlock::audit
