// The records of a change of master key, and changes of keys for a caller that has the log to itself. The daemon takes
// the same steps between calls, in engine/services/master_key_changer.cpp.
#pragma once

#include "audit/keys/master_key.h"
#include "audit/write/log.h"

namespace interlock::audit {

// Each is appended, with the `by`, `resumed` and `offline` of `change`, before the step that it names is taken.
Result<int64_t> record_master_begun(Log& log, const MasterKey& next, record::MasterKey change);
// Returns what the operator is told.
Result<Json> record_master_finished(Log& log, const Rewrapping& done, record::MasterKey change);

// With no daemon running. Whoever can open the home has the keys already, so no role is asked for. It finishes any
// change that was cut short, and then makes one to a new key that `service` keeps, or else the file.
Result<Json> change_master_offline(const std::string& home, const std::optional<KeyService>& service);
Result<Json> change_signing_key_offline(const std::string& home, bool only_prepare);

// What `keys show` prints. It needs no service.
Result<Json> describe_keys(const std::string& home);

}  // namespace interlock::audit
