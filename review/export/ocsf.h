// Records as events of the Open Cybersecurity Schema Framework, version 1.8.0. docs/evidence.md has the mapping.
#pragma once

#include "audit/search/answers.h"
#include "review/read/task.h"

namespace interlock::review {

// The kind of the notice that ends an export of a damaged log. It has a `problem`, and no index.
constexpr std::string_view kDamageNotice = "failed_verification";

// One event for each record, of whatever kind. What OCSF has no place for is kept under `unmapped`.
Json ocsf_event(std::string_view origin, const StoredRecord& record, const audit::Payload& payload,
                const std::optional<audit::Answer>& answer);

}  // namespace interlock::review
