#pragma once

#include "engine/call/call.h"
#include "rules/facts/repository.h"

namespace interlock::engine {

// What a sandbox asks for, as the call that the rules judge. `running` are the decisions on its session's commands.
Call call_for(const Caller& caller, const sandbox::ProxyRequest& request, const rules::Remotes& own,
              const std::vector<int64_t>& running);

}  // namespace interlock::engine
