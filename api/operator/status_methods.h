// The operator's `status`: settings and counts, and nothing that an agent wrote.
#pragma once

#include "api/operator/request.h"
#include "console/site.h"
#include "sandbox/pool/pool.h"

namespace interlock::api {

void add_status_method(OperatorMethods& methods, const engine::LoopState& state, engine::Journal& journal,
                       sandbox::Pool& pool, const console::Site& site);

}  // namespace interlock::api
