// Whether a text names a destination. A yes vouches for it, so every doubt is a no.
#include "base/text/percent.h"
#include "rules/arguments/links.h"
#include "rules/facts/name_index.h"
#include "rules/text.h"

namespace interlock::rules {
namespace {

using Kind = Destination::Kind;

// The code of the \uXXXX at the start of `text`.
std::optional<int> leading_unicode_escape(std::string_view text) {
  if (text.size() < 6 || !text.starts_with("\\u")) return {};
  int code = 0;
  for (const char c : text.substr(2, 4)) {
    if (hex_value(c) < 0) return {};
    code = code * 16 + hex_value(c);
  }
  return code;
}

// Undoes JSON's escapes between double quotes, or everywhere in a list or object, which Python quotes singly. In prose
// a backslash is itself: CORP\tom does not name "om".
std::string unescaped(std::string_view text) {
  constexpr std::string_view kWritten = "nrt\"'/\\";
  constexpr std::string_view kMeant = "\n\r\t\"'/\\";
  const bool is_data = trim(text).starts_with('{') || trim(text).starts_with('[');
  std::string plain;
  plain.reserve(text.size());
  for (bool quoted = false; !text.empty();) {
    const bool escapes = text[0] == '\\' && text.size() > 1 && (quoted || is_data);
    if (const std::optional<int> code = escapes ? leading_unicode_escape(text) : std::nullopt) {
      plain += encode_utf8(*code);
      text.remove_prefix(6);
    } else if (escapes && contains(kWritten, text[1])) {
      plain += kMeant[kWritten.find(text[1])];
      text.remove_prefix(2);
    } else {
      if (text[0] == '"') quoted = !quoted;
      plain += text[0];
      text.remove_prefix(1);
    }
  }
  return plain;
}

// Bytes outside ASCII count as letters, so that "bücher.example" does not name "cher.example".
bool is_word_byte(char c) { return is_alnum(c) || c == '_' || !is_ascii(c); }

bool starts_with_word(std::string_view text) {
  return !text.empty() && is_word_byte(text[0]) && !starts_with_wide_punctuation(text) && !text.starts_with("\xc2\xa0");
}

bool ends_with_word(std::string_view text) {
  if (text.empty() || !is_word_byte(text.back()) || text.ends_with("\xc2\xa0")) return false;
  return text.size() < 3 || !starts_with_wide_punctuation(text.substr(text.size() - 3));
}

// Whether the mark between `left` and `right` lies inside a number: 10:13 or 13,500, but not the list 12,13.
bool joins_digits(std::string_view left, char mark, std::string_view right) {
  if (left.empty() || !is_digit(left.back())) return false;
  const size_t digits = std::min(right.substr(0, 4).find_first_not_of("0123456789"), right.substr(0, 4).size());
  return (mark == ':' && digits > 0) || (mark == ',' && digits == 3);
}

// Whether a word can start at `at`, rather than go on from what stands before it.
bool starts_word(std::string_view text, size_t at, Kind kind) {
  if (at == 0) return true;
  const char mark = text[at - 1];
  const std::string_view left = text.substr(0, at - 1);
  if (ends_with_word(text.substr(0, at)) || contains(".-+/\\%~", mark)) return false;
  if (mark == '@' && kind != Kind::name) return false;
  if (contains("@#'&", mark) || (kind != Kind::name && contains("=!$", mark))) return !ends_with_word(left);
  return !joins_digits(left, mark, text.substr(at));
}

bool ends_word(std::string_view text, size_t at) {
  const std::string_view rest = text.substr(at);
  if (rest.empty()) return true;
  if (starts_with_word(rest) || rest[0] == '@' || rest.starts_with("://")) return false;
  if (rest.starts_with("'s")) return !starts_with_word(rest.substr(2));
  if (contains(".-+/\\%#'&", rest[0])) {
    // "xn--a" and "a/.env" go on after two marks; "wait..." does not.
    const size_t next = rest.substr(0, 3).find_first_not_of(".-/", 1);
    return next == rest.npos || !starts_with_word(rest.substr(next));
  }
  return !joins_digits(text.substr(0, at), rest[0], rest.substr(1));
}

// Knuth-Morris-Pratt, since searching afresh after each rejected place takes quadratic time on repetitive text.
template <typename Accept>
bool occurs(std::string_view phrase, std::string_view text, Accept accept) {
  if (phrase.empty() || phrase.size() > text.size()) return false;
  std::vector<size_t> border(phrase.size());
  const auto extend = [&](size_t matched, char c) {
    while (matched == phrase.size() || (matched > 0 && phrase[matched] != c)) matched = border[matched - 1];
    return phrase[matched] == c ? matched + 1 : 0;
  };
  for (size_t i = 1; i < phrase.size(); ++i) border[i] = extend(border[i - 1], phrase[i]);
  for (size_t i = 0, matched = 0; i < text.size(); ++i) {
    matched = extend(matched, text[i]);
    if (matched == phrase.size() && accept(i + 1 - matched)) return true;
  }
  return false;
}

bool names_phrase(const Destination& destination, std::string_view text) {
  // Punctuation alone, such as "." or "*", stands in any text without being meant.
  if (std::ranges::none_of(destination.text, is_word_byte)) return false;
  const std::string folded = lower(text);
  return occurs(lower(destination.text), folded, [&](size_t at) {
    return starts_word(folded, at, destination.kind) && ends_word(folded, at + destination.text.size());
  });
}

bool names_url(const Destination& destination, std::string_view text) {
  const std::string scheme = destination.text.substr(0, destination.text.find(':'));
  const bool is_web = scheme == "http" || scheme == "https";
  return std::ranges::any_of(written_links(text, BareHosts::include), [&](std::string_view link) {
    if (!has_scheme(link) && !(is_web && starts_word(text, link.data() - text.data(), Kind::url))) return false;
    const Destination named = Destination::of_url(link, false, scheme);
    return named.kind == Kind::url && named.text == destination.text;
  });
}

uint32_t key_of(std::string_view text) { return static_cast<uint32_t>(std::hash<std::string_view>()(text)); }

// A phrase never starts or ends inside a run of letters and digits, so each of its runs is one of the text's.
NameIndex::Keys keys_of_words(std::string_view text) {
  std::string words = lower(text);
  std::ranges::replace_if(words, [](char c) { return !is_alnum(c); }, ' ');
  NameIndex::Keys keys;
  for (const std::string_view word : split(words, ' ')) {
    if (!word.empty()) keys.push_back(key_of(word));
  }
  return keys;
}

}  // namespace

NameIndex::NameIndex(std::string_view text) {
  const std::string plain = unescaped(text);
  keys_ = keys_of_words(plain);
  for (const std::string_view link : written_links(plain, BareHosts::include)) {
    for (const char* scheme : {"http", "https"}) keys_.push_back(key_of(Destination::of_url(link, false, scheme).text));
  }
  sort_unique(keys_);
  keys_.shrink_to_fit();
}

NameIndex::Keys NameIndex::keys_of(const Destination& destination) {
  return destination.kind == Kind::url ? Keys{key_of(destination.text)} : keys_of_words(destination.text);
}

bool NameIndex::may_name(const Keys& keys) const {
  return std::ranges::all_of(keys, [&](uint32_t key) { return std::ranges::binary_search(keys_, key); });
}

bool is_named_in(const Destination& destination, std::string_view text) {
  if (destination.kind == Kind::url) return names_url(destination, unescaped(text));
  const bool is_phrase = destination.kind == Kind::mail || destination.kind == Kind::name;
  return is_phrase && names_phrase(destination, unescaped(text));
}

}  // namespace interlock::rules
