#include "rules/text.h"

namespace interlock::rules {

bool is_among(std::string_view word, std::string_view patterns) {
  while (!patterns.empty()) {
    const std::string_view pattern = patterns.substr(0, patterns.find(' '));
    if (contains(pattern, '*') ? matches_wildcard(pattern, word) : pattern == word) return true;
    patterns.remove_prefix(std::min(pattern.size() + 1, patterns.size()));
  }
  return false;
}

bool any_is_among(const Strings& words, std::string_view patterns) {
  return std::ranges::any_of(words, [&](const std::string& word) { return is_among(word, patterns); });
}

bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

Strings tokens(std::string_view text, std::string_view separators) {
  Strings result;
  for (size_t at = text.find_first_not_of(separators); at != text.npos; at = text.find_first_not_of(separators, at)) {
    at += result.emplace_back(text.substr(at, text.find_first_of(separators, at) - at)).size();
  }
  return result;
}

bool matches_any(const Strings& patterns, std::string_view text) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) { return matches_wildcard(pattern, text); });
}

uint16_t port_in(std::string_view text) {
  const uint64_t port = parse_count(text).value_or(0);
  return static_cast<uint16_t>(port <= UINT16_MAX ? port : 0);
}

}  // namespace interlock::rules
