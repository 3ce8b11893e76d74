// Small helpers on text and lists, for all of rules/.
#pragma once

#include "base/text/text.h"

namespace interlock::rules {

constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_word_character(char c) { return is_alnum(c) || c == '_'; }

// Whether `word` is among the space-separated `patterns`, in which * is a wildcard.
bool is_among(std::string_view word, std::string_view patterns);
bool any_is_among(const Strings& words, std::string_view patterns);
bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts);
// The pieces of `text` between runs of `separators`.
Strings tokens(std::string_view text, std::string_view separators = " \t\n");
bool matches_any(const Strings& patterns, std::string_view text);
// 0 if `text` is no port.
uint16_t port_in(std::string_view text);
// Whether `host` is `domain` or one of its subdomains.
inline bool is_under(std::string_view host, const std::string& domain) {
  return host == domain || host.ends_with("." + domain);
}

template <typename T>
void append(std::vector<T>& list, std::type_identity_t<std::vector<T>> more) {
  std::ranges::move(more, std::back_inserter(list));
}

template <typename T>
void add_each_once(std::vector<T>& list, const std::vector<T>& more) {
  for (const T& item : more) add_once(list, item);
}

template <typename T>
void sort_unique(std::vector<T>& list) {
  std::ranges::sort(list);
  list.erase(std::ranges::unique(list).begin(), list.end());
}

}  // namespace interlock::rules
