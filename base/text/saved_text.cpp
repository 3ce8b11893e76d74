#include "base/text/saved_text.h"

#include <iconv.h>

#include "base/text/text.h"

namespace interlock {
namespace {

Result<std::string> from_utf16(std::string input) {
  std::string output(input.size() * 2, '\0');
  char* in = input.data();
  char* out = output.data();
  size_t in_left = input.size();
  size_t out_left = output.size();
  iconv_t converter = ::iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) != -1) {
    ::iconv(converter, &in, &in_left, &out, &out_left);
    ::iconv_close(converter);
  }
  if (in_left != 0) return invalid("the file is not valid UTF-16; save it as UTF-8");
  output.resize(output.size() - out_left);
  return output;
}

std::string_view without_boms(std::string_view text) {
  while (without_bom(text).size() < text.size()) text = without_bom(text);
  return text;
}

}  // namespace

Result<std::string> decode_saved(std::string_view bytes) {
  std::string converted;
  bytes = without_boms(bytes);
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    TRY_SET(converted, from_utf16(std::string(bytes)));
    bytes = converted;
  }
  std::string text;
  for (const char c : without_boms(bytes)) {
    while (c == '\n' && text.ends_with('\r')) text.pop_back();
    text += c;
  }
  return text;
}

}  // namespace interlock
