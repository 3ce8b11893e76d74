#pragma once

#include <cstddef>

namespace interlock::adapters {

// In a hook's event or an MCP message. A result goes on to the daemon as text, so it may have more values than a
// request, and be nested deeper.
constexpr size_t kMaxRelayedValues = 1'000'000;
constexpr size_t kMaxRelayedDepth = 256;

}  // namespace interlock::adapters
