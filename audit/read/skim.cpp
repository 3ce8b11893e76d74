#include "audit/read/skim.h"

#include <charconv>

#include "base/text/text.h"

namespace interlock::audit {
namespace {

// The position of the quote that closes the string which opens at `at`, or the end.
size_t closing_quote(std::string_view text, size_t at) {
  for (size_t quote = text.find('"', at + 1); quote != std::string_view::npos; quote = text.find('"', quote + 1)) {
    size_t escapes = 0;
    while (quote - escapes > at + 1 && text[quote - escapes - 1] == '\\') ++escapes;
    if (escapes % 2 == 0) return quote;
  }
  return text.size();
}

// The position of the comma or brace after the value that starts at `at`, or past the end.
size_t end_of_value(std::string_view text, size_t at) {
  for (int depth = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') at = closing_quote(text, at);
    if (depth == 0 && (c == ',' || c == '}')) break;
    if (c == '{' || c == '[') ++depth;
    if (c == '}' || c == ']') --depth;
  }
  return at;
}

std::optional<std::string_view> plain_string(std::string_view value) {
  if (value.size() < 2 || value.front() != '"' || value.back() != '"' || contains(value, '\\')) return {};
  return value.substr(1, value.size() - 2);
}

std::optional<int64_t> plain_integer(std::string_view value) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(value.begin(), value.end(), number);
  return error == std::errc() && end == value.end() ? std::optional(number) : std::nullopt;
}

template <typename T, typename U>
bool take_field(T& field, const std::optional<U>& value) {
  if (value) field = *value;
  return value.has_value();
}

}  // namespace

std::optional<Skimmed> skim(std::string_view body) {
  if (!body.starts_with('{')) return {};
  Skimmed found;
  bool has_index = false;
  bool has_kind = false;
  std::string_view last_name;
  size_t at = 0;
  do {
    const size_t colon = closing_quote(body, ++at) + 1;
    if (colon >= body.size() || body[colon] != ':') return {};
    const std::optional<std::string_view> name = plain_string(body.substr(at, colon - at));
    at = end_of_value(body, colon + 1);
    if (!name || *name <= last_name || at >= body.size()) return {};
    last_name = *name;
    const std::string_view value = body.substr(colon + 1, at - colon - 1);
    if (*name == "index") has_index = take_field(found.index, plain_integer(value));
    if (*name == "kind") has_kind = take_field(found.kind, plain_string(value));
    if (*name == "prev" && !take_field(found.prev, plain_string(value))) return {};
    if (*name == "payload" && !take_field(found.payload, plain_string(value))) return {};
    if (*name == "payload_key" && !take_field(found.payload_key, plain_integer(value))) return {};
  } while (body[at] == ',');
  return has_index && has_kind && at + 1 == body.size() ? std::optional(found) : std::nullopt;
}

}  // namespace interlock::audit
