#include "base/json/json_line.h"

#include <bit>

#include "base/text/text.h"

namespace interlock {

std::string json_line(const Json& value) {
  const std::string text = value.dump();  // always valid UTF-8
  std::string line;
  for (size_t at = 0; at < text.size();) {
    const auto lead = static_cast<unsigned char>(text[at]);
    const std::string_view character = std::string_view(text).substr(at, std::max(std::countl_one(lead), 1));
    at += character.size();
    if (lead < 0x7f || printable(character) == character) {
      line += character;
      continue;
    }
    uint32_t code = lead & (0x7f >> std::countl_one(lead));
    for (const char byte : character.substr(1)) code = (code << 6) | (byte & 0x3f);
    if (code > 0xffff) line += fmt::format("\\u{:04x}", 0xd800 + ((code - 0x10000) >> 10));
    line += fmt::format("\\u{:04x}", code > 0xffff ? 0xdc00 + (code & 0x3ff) : code);
  }
  return line;
}

}  // namespace interlock
