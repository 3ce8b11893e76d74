// Percent escapes, as in URLs.
#pragma once

#include "base/text/text.h"

namespace interlock {

// The value of a hex digit in either case, or -1.
constexpr int hex_value(char c) {
  if (is_digit(c)) return c - '0';
  return lower(c) >= 'a' && lower(c) <= 'f' ? lower(c) - 'a' + 10 : -1;
}

// The byte that the escape at the start of `text` stands for, if there is one.
constexpr std::optional<char> leading_escape(std::string_view text) {
  if (text.size() < 3 || text[0] != '%' || hex_value(text[1]) < 0 || hex_value(text[2]) < 0) return {};
  return static_cast<char>(hex_value(text[1]) * 16 + hex_value(text[2]));
}

// A "%" that starts no escape stays as it is.
inline std::string percent_decoded(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const std::optional<char> escaped = leading_escape(text);
    bytes += escaped.value_or(text[0]);
    text.remove_prefix(escaped ? 3 : 1);
  }
  return bytes;
}

}  // namespace interlock
