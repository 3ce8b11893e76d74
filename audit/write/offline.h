// Changing the log's keys while no daemon runs. Whoever can open the home has the keys already, so no role is asked
// for.
#pragma once

#include "audit/keys/key_service.h"

namespace interlock::audit {

// To a new master key that `service` keeps, or else the file. Each returns what the daemon would answer.
Result<Json> change_master_offline(const std::string& home, const std::optional<KeyService>& service);
Result<Json> change_signing_key_offline(const std::string& home, bool only_prepare);

}  // namespace interlock::audit
