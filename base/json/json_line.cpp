#include "base/json/json_line.h"

#include <utf8.h>

#include "base/text/text.h"

namespace interlock {

std::string json_line(const Json& value) {
  const std::string text = value.dump();  // always valid UTF-8
  std::string line;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view character = take_character(rest).bytes;
    if ((character[0] >= ' ' && character[0] <= '~') || printable(character) == character) {
      line += character;
    } else {
      for (const uint16_t unit : utf8::utf8to16(character)) line += fmt::format("\\u{:04x}", unit);
    }
  }
  return line;
}

}  // namespace interlock
