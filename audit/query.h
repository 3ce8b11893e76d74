// Finds records by what their envelopes say. It does not verify them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "base/json.h"
#include "base/result.h"
#include "base/sqlite.h"
#include "base/time.h"

namespace interlock::audit {

struct Query {
  std::map<std::string, std::string> equal;  // envelope fields and the text that each must hold
  std::optional<Millis> from;                // both ends are included
  std::optional<Millis> to;
  std::optional<uint64_t> limit;
};

// Visits the matching envelopes, oldest first.
Result<void> query(Database& log, const Query& wanted, const std::function<void(const Json&)>& visit);

}  // namespace interlock::audit
