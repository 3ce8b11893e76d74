#include "base/text/text.h"
#include "rules/shell/syntax/parser.h"

namespace interlock::rules::shell {
namespace {

// Removes up to `most` digits from the front of `text`.
std::optional<uint32_t> take_number(std::string_view& text, uint32_t base, size_t most) {
  std::optional<uint32_t> number;
  for (; most > 0 && !text.empty(); --most) {
    const size_t digit = std::string_view("0123456789abcdef").find(lower(text[0]));
    if (digit >= base) break;
    number = number.value_or(0) * base + static_cast<uint32_t>(digit);
    text.remove_prefix(1);
  }
  return number;
}

// `text` starts after a backslash, and is not empty.
std::string take_escape(std::string_view& text) {
  constexpr std::string_view kNames = "abeEfnrtv\\'\"?";
  constexpr std::string_view kValues = "\a\b\x1b\x1b\f\n\r\t\v\\'\"?";
  if (const auto octal = take_number(text, 8, 3)) return {static_cast<char>(*octal)};
  const char name = text[0];
  text.remove_prefix(1);
  if (contains(kNames, name)) return {kValues[kNames.find(name)]};
  if (name == 'x' && text.starts_with('{')) {
    text.remove_prefix(1);
    const uint32_t code = take_number(text, 16, text.size()).value_or(0);
    if (text.starts_with('}')) text.remove_prefix(1);
    return {static_cast<char>(code)};
  }
  if (name == 'x') {
    if (const auto code = take_number(text, 16, 2)) return {static_cast<char>(*code)};
  } else if (name == 'u' || name == 'U') {
    if (const auto code = take_number(text, 16, name == 'u' ? 4 : 8)) return *code >> 31 != 0 ? "" : encode_utf8(*code);
  } else if (name == 'c' && !text.empty()) {
    const char control = text[0];
    text.remove_prefix(text.starts_with("\\\\") ? 2 : 1);
    return {static_cast<char>(control == '?' ? 0x7f : control & 0x1f)};
  }
  return {'\\', name};
}

}  // namespace

std::string decode_escapes(std::string_view text) {
  std::string value;
  while (!text.empty()) {
    const char c = text[0];
    text.remove_prefix(1);
    value += c == '\\' && !text.empty() ? take_escape(text) : std::string(1, c);
  }
  value.resize(std::min(value.find('\0'), value.size()));
  return value;
}

}  // namespace interlock::rules::shell
