// Text as bytes: ASCII case, splitting, UTF-8, and making a stranger's text safe to show.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace interlock {

using Strings = std::vector<std::string>;

constexpr bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_alnum(char c) { return is_digit(c) || is_letter(c); }
constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c; }

std::string lower(std::string_view text);
std::string_view trim(std::string_view text);
std::string_view without_bom(std::string_view text);
// Keeps empty pieces. The pieces point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const Strings& pieces, std::string_view separator);

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }
inline bool contains(std::string_view text, char c) { return text.find(c) != text.npos; }

// Whether `word` is in `list`, whose words have one space between them.
bool is_one_of(std::string_view word, std::string_view list);

template <typename T, typename U>
bool includes(const std::vector<T>& list, const U& item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

template <typename T>
void add_once(std::vector<T>& list, const std::type_identity_t<T>& item) {
  if (!includes(list, item)) list.push_back(item);
}

// Decimal digits only: no sign, no space, no leading zero.
std::optional<uint64_t> parse_count(std::string_view text);

// Whether `text` matches `pattern`, in which `*` stands for any run of characters.
bool matches_wildcard(std::string_view pattern, std::string_view text);

// The choice that `word` is most likely a misspelling of. `choices` is not empty.
std::string_view nearest(std::string_view word, const std::vector<std::string_view>& choices);

// One character, or one byte that is not UTF-8.
struct Character {
  std::string_view bytes;
  std::optional<char32_t> code;
};

// Removes it from the front of `text`, which is not empty.
Character take_character(std::string_view& text);
// Half of a surrogate pair is encoded like any other code, as shells do.
std::string encode_utf8(char32_t code);
// How many bytes come before the first that is not UTF-8.
size_t valid_utf8_size(std::string_view bytes);
inline bool is_utf8(std::string_view bytes) { return valid_utf8_size(bytes) == bytes.size(); }
// Replaces each byte that is not UTF-8 with U+FFFD.
std::string to_utf8(std::string_view bytes);
// One line that a terminal shows as it is: controls, invisible characters, direction overrides and bytes that are not
// UTF-8 become escapes such as \n or \u{202e}.
std::string printable(std::string_view bytes);
// At most `limit` bytes of `text`, cut between characters, with "…" added if any are missing.
std::string shorten(std::string_view text, size_t limit);
// `text` as one word of a shell line, quoted only if it needs to be.
std::string shell_quote(std::string_view text);

}  // namespace interlock
