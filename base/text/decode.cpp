#include "base/text/decode.h"

#include "base/text/text.h"

namespace interlock {

Result<std::string> decode_text(std::string_view bytes, std::string_view name) {
  if (const std::string_view valid = bytes.substr(0, valid_utf8_size(bytes)); valid.size() < bytes.size()) {
    const std::vector<std::string_view> lines = split(valid, '\n');
    return invalid("{}:{}:{}: this is not UTF-8; save it as UTF-8", name, lines.size(), lines.back().size() + 1);
  }
  while (without_bom(bytes).size() < bytes.size()) bytes = without_bom(bytes);
  std::string text;
  for (const char c : bytes) {
    while (c == '\n' && text.ends_with('\r')) text.pop_back();
    text += c;
  }
  return text;
}

}  // namespace interlock
