#pragma once

#include "fleet/ship/approval_relay.h"

namespace interlock::fleet {

// Sends a batch `every` so often, runs the relay unless it is null, and tries again after an outage. `tell` hears when
// one starts or ends. It returns only with an `invalid` error, or with progress that has a `problem`.
Result<Shipper::Progress> keep_shipping(Shipper& shipper, ApprovalRelay* relay, Millis every,
                                        const std::function<void(const std::string&)>& tell);

}  // namespace interlock::fleet
