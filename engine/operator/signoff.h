// A reviewer's signed word that they have been through a period of the log. For the journal's thread alone.
#pragma once

#include "engine/state/store.h"

namespace interlock::engine {

// `signoff` has `from`, `to`, the checkpoint's `size` and `root`, and the reviewer's `key` and `signature`.
Result<Json> record_signoff(Store& store, const Approver& sender, record::Signoff signoff, const Strings& findings);

}  // namespace interlock::engine
