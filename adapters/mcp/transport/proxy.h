// The two ways in which a client reaches the proxy. Each runs until it is done, and gives the exit code.
#pragma once

#include "adapters/mcp/options.h"

namespace interlock::mcp {

Result<int> serve_stdio(const Options& options);
Result<int> serve_http(const Options& options);

}  // namespace interlock::mcp
