// The records of a change of master key, and the whole change for a caller that has the log to itself. The daemon
// takes the same steps between calls, in engine/services/key_keeper.cpp.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "audit/keys/master_key.h"
#include "audit/write/log.h"

namespace interlock::audit {

// Each is appended, with these `fields` too, before the step that it names is taken.
Result<int64_t> record_master_begun(Log& log, const MasterKey& next, Json fields);
// Returns what the operator is told.
Result<Json> record_master_finished(Log& log, const Rewrapping& done, Json fields);

// Finishes any change that was cut short, and then makes one to a new key that `service` keeps, or else the file.
Result<Json> change_master(Log& log, const std::optional<KeyService>& service, const Json& fields);
// For a home that has no keys yet, so that its master key is never on the disk in the clear. It starts the log.
Result<Json> start_with_service(const std::string& home, const KeyService& service, const Json& fields);

// What `keys show` prints. It needs no service.
Result<Json> describe_keys(const std::string& home);

}  // namespace interlock::audit
