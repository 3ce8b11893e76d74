// A session's record as a line that a person can read.
#pragma once

#include "model/records/record.h"

namespace interlock::audit {

// It leaves out what tools and commands gave back, which may be large.
bool event_text_needs_payload(const record::Record& record);

using ShowCall = std::string (*)(const std::string& tool, const Json& args);
// `payload` is null if it was erased or is damaged. It is quoted as it is, so mask it first.
std::string event_text(const record::Record& record, const Json& payload, bool is_damaged, ShowCall show_call);

// "allowed", "held", "ran without being judged" and so on.
std::string verdict_text(const record::Decision& decision);

}  // namespace interlock::audit
