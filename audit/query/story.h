// A session's record as a line that a person can read.
#pragma once

#include <string>

#include "base/json/json.h"

namespace interlock::audit {

// Whether `event_text` uses the payload. It leaves out what tools and commands gave back, which may be large.
bool is_told_from_payload(const Json& record);

// "allowed", "held", "ran without being judged" and so on, for a decision or for an event or view that has its fields.
std::string standing_text(const Json& decision);

// `payload` is null if it was erased or is damaged. It is quoted as it is, so mask it first.
std::string event_text(const Json& record, const Json& payload, bool is_damaged,
                       std::string (*show_call)(const std::string& tool, const Json& args));

}  // namespace interlock::audit
