// A JSON value costs far more memory and time than its two bytes, so a limit on a text's size is not enough.
#pragma once

#include <cstddef>
#include <string_view>

namespace interlock {

// In a hook's event or an MCP message. A result goes on to the daemon as text, so it may have more than a request.
constexpr size_t kMaxRelayedValues = 1'000'000;

// Counts without building anything. An empty array or object counts as two.
inline bool has_more_values(std::string_view json, size_t limit) {
  if (json.size() < limit) return false;
  size_t values = 1;
  bool in_string = false;
  for (size_t at = 0; at < json.size(); ++at) {
    const char c = json[at];
    if (c == '"') in_string = !in_string;
    if (in_string && c == '\\') ++at;
    if (!in_string && (c == ',' || c == '[' || c == '{') && ++values > limit) return true;
  }
  return false;
}

}  // namespace interlock
