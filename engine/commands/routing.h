#pragma once

#include "rules/policy/policy.h"
#include "sandbox/interface/supervisor.h"

namespace interlock::engine {

// Says how an allowed connection is to be made: by a fixed route, to an internal name, through the company's proxy, or
// directly. That proxy is the policy's or, if it names none, the one in the daemon's environment.
Result<void> route(const rules::Network& network, const sandbox::ProxyRequest& request,
                   sandbox::ConnectionDecision& decision);

}  // namespace interlock::engine
