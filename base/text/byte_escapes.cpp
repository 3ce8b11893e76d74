#include "base/text/byte_escapes.h"

#include <fmt/core.h>

#include <charconv>

#include "base/text/text.h"

namespace interlock {

std::string escape_stray_bytes(std::string_view bytes) {
  std::string text;
  for (size_t valid = valid_utf8_size(bytes); valid < bytes.size(); valid = valid_utf8_size(bytes)) {
    text += fmt::format("{}\\x{:02x}", bytes.substr(0, valid), static_cast<unsigned char>(bytes[valid]));
    bytes.remove_prefix(valid + 1);
  }
  return text += bytes;
}

std::string unescape_stray_bytes(std::string_view text) {
  constexpr size_t kEscapeSize = 4;
  std::string bytes;
  while (!text.empty()) {
    uint8_t byte = 0;
    if (text.size() >= kEscapeSize && text.starts_with("\\x")) std::from_chars(&text[2], &text[3] + 1, byte, 16);
    const bool is_escape = byte >= 0x80;
    bytes += is_escape ? static_cast<char>(byte) : text.front();
    text.remove_prefix(is_escape ? kEscapeSize : 1);
  }
  return bytes;
}

}  // namespace interlock
