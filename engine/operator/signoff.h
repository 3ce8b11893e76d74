// A reviewer's signed word that they have been through a period of the log. For the journal's thread alone.
#pragma once

#include "audit/write/log.h"
#include "model/people/roster.h"

namespace interlock::engine {

// `signoff` has `from`, `to`, the checkpoint's `size` and `root`, and the reviewer's `key` and `signature`.
Result<Json> record_signoff(audit::Log& log, const Approver& sender, const Json& signoff, const Strings& findings);

}  // namespace interlock::engine
