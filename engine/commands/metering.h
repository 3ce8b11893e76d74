// Which connections count against their session's upload budget.
#pragma once

#include "engine/call/judgement.h"
#include "engine/commands/running.h"

namespace interlock::engine {

// `judgement` has allowed the connection, while `lines` are running. Nothing if it is exempt.
std::optional<sandbox::Metering> metering_of(const rules::Policy& policy, const sandbox::ProxyRequest& request,
                                             const Judgement& judgement, const std::vector<Allowance>& lines);

}  // namespace interlock::engine
