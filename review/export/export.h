#pragma once

#include "audit/search/answers.h"
#include "review/read/task.h"

namespace interlock::review {

// The records that match, in a form for other programs.
Task export_task(Fields& fields);

// With a byte-order mark, without which Excel takes the file for the machine's own code page.
std::string csv_header();
// Whether a row shows anything of this record's payload. Output and policies are too long for a cell.
bool csv_shows_payload(const Record& record);
std::string csv_row(const StoredRecord& record, const audit::Payload& payload,
                    const std::optional<audit::Answer>& answer);

// The kind of the notice that ends an export of a damaged log. It has a `problem`, and no index.
constexpr std::string_view kDamageNotice = "failed_verification";

// One event for each record, of whatever kind. What OCSF has no place for is kept under `unmapped`.
Json ocsf_event(std::string_view origin, const StoredRecord& record, const audit::Payload& payload,
                const std::optional<audit::Answer>& answer);

}  // namespace interlock::review
