// Records as a spreadsheet: RFC 4180 in UTF-8, in which no cell is ever a formula.
#pragma once

#include "audit/search/answers.h"
#include "review/read/task.h"

namespace interlock::review {

// With a byte-order mark, without which Excel takes the file for the machine's own code page.
std::string csv_header();
// Whether a row shows anything of this record's payload. Output and policies are too long for a cell.
bool csv_shows_payload(const Record& record);
std::string csv_row(const StoredRecord& record, const audit::Payload& payload,
                    const std::optional<audit::Answer>& answer);

}  // namespace interlock::review
