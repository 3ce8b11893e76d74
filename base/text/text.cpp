#include "base/text/text.h"

#include <fmt/core.h>
#include <utf8.h>

#include <charconv>
#include <numeric>

namespace interlock {
namespace {

// Controls, and characters that take no room or move other text about.
bool is_hidden(char32_t code) {
  static constexpr std::pair<char32_t, char32_t> kRanges[] = {
      {0x00, 0x1f},     {0x7f, 0x9f},     {0xad, 0xad},     {0x34f, 0x34f},    {0x61c, 0x61c},
      {0x115f, 0x1160}, {0x180e, 0x180e}, {0x200b, 0x200f}, {0x2028, 0x202e},  {0x2060, 0x206f},
      {0x3164, 0x3164}, {0xfeff, 0xfeff}, {0xfff9, 0xfffb}, {0xe0000, 0xe0fff}};
  return std::ranges::any_of(kRanges, [&](auto range) { return code >= range.first && code <= range.second; });
}

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = diagonal + (lower(c) == lower(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = lower(c);
  return result;
}

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view without_bom(std::string_view text) { return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0); }

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t end = text.find(separator); end != text.npos; end = text.find(separator)) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::string join(const Strings& pieces, std::string_view separator) {
  std::string result;
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (i > 0) result += separator;
    result += pieces[i];
  }
  return result;
}

bool is_one_of(std::string_view word, std::string_view list) { return includes(split(list, ' '), word); }

std::optional<uint64_t> parse_count(std::string_view text) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || (text.size() > 1 && text[0] == '0')) return {};
  return value;
}

bool matches_wildcard(std::string_view pattern, std::string_view text) {
  size_t star = pattern.find('*');
  if (star == pattern.npos) return pattern == text;
  if (!text.starts_with(pattern.substr(0, star))) return false;
  text.remove_prefix(star);
  pattern.remove_prefix(star + 1);
  while ((star = pattern.find('*')) != pattern.npos) {
    const size_t found = text.find(pattern.substr(0, star));
    if (found == text.npos) return false;
    text.remove_prefix(found + star);
    pattern.remove_prefix(star + 1);
  }
  return text.ends_with(pattern);
}

std::string_view nearest(std::string_view word, const std::vector<std::string_view>& choices) {
  word = word.substr(0, 64);
  return *std::ranges::min_element(choices, {}, [&](std::string_view choice) { return edit_distance(word, choice); });
}

Character take_character(std::string_view& text) {
  constexpr size_t kLongest = 4;
  const char* end = text.data();
  std::optional<char32_t> code;
  if (is_ascii(text[0]) || valid_utf8_size(text.substr(0, kLongest)) > 0) code = utf8::unchecked::next(end);
  const std::string_view bytes = text.substr(0, code ? end - text.data() : 1);
  text.remove_prefix(bytes.size());
  return {bytes, code};
}

std::string encode_utf8(char32_t code) {
  std::string bytes;
  utf8::unchecked::append(code, std::back_inserter(bytes));
  return bytes;
}

size_t valid_utf8_size(std::string_view bytes) {
  return utf8::find_invalid(std::ranges::find_if_not(bytes, is_ascii), bytes.end()) - bytes.begin();
}

// The library's own replacement gives one mark for several bytes, which would change what the log records.
std::string to_utf8(std::string_view bytes) {
  std::string result;
  for (size_t valid = valid_utf8_size(bytes); valid < bytes.size(); valid = valid_utf8_size(bytes)) {
    (result += bytes.substr(0, valid)) += "\ufffd";
    bytes.remove_prefix(valid + 1);
  }
  return result += bytes;
}

std::string printable(std::string_view bytes) {
  if (std::ranges::all_of(bytes, [](char c) { return c >= ' ' && c <= '~'; })) return std::string(bytes);
  std::string result;
  while (!bytes.empty()) {
    const Character next = take_character(bytes);
    if (!next.code) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(next.bytes[0]));
    } else if (next.bytes == "\n") {
      result += "\\n";
    } else if (next.bytes == "\t") {
      result += "\\t";
    } else if (is_hidden(*next.code)) {
      result += fmt::format("\\u{{{:x}}}", static_cast<uint32_t>(*next.code));
    } else {
      result += next.bytes;
    }
  }
  return result;
}

std::string shorten(std::string_view text, size_t limit) {
  if (text.size() <= limit) return std::string(text);
  while (limit > 0 && (text[limit] & 0xc0) == 0x80) --limit;  // this byte continues a character
  return std::string(text.substr(0, limit)) + "…";
}

std::string shell_quote(std::string_view text) {
  const auto plain = [](char c) { return is_alnum(c) || contains("_-+./:,@%", c); };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string(text);
  std::string result = "'";
  for (const char c : text) result += c == '\'' ? std::string_view("'\\''") : std::string_view(&c, 1);
  return result + "'";
}

}  // namespace interlock
