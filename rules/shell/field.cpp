#include "rules/shell/field.h"

namespace interlock::rules::shell {

bool is_among(std::string_view word, std::string_view patterns) {
  while (!patterns.empty()) {
    const std::string_view pattern = patterns.substr(0, patterns.find(' '));
    if (contains(pattern, '*') ? matches_wildcard(pattern, word) : pattern == word) return true;
    patterns.remove_prefix(std::min(pattern.size() + 1, patterns.size()));
  }
  return false;
}

Strings tokens(std::string_view text, std::string_view separators) {
  Strings result;
  for (size_t at = text.find_first_not_of(separators); at != text.npos; at = text.find_first_not_of(separators, at)) {
    at += result.emplace_back(text.substr(at, text.find_first_of(separators, at) - at)).size();
  }
  return result;
}

Field joined(const Fields& fields) {
  Field result;
  for (const Field& field : fields) {
    if (&field != fields.data()) result.text += ' ';
    if (result.known() && !field.known()) {
      result.kind = Field::Kind::unknown;
      result.fixed = result.text.size() + field.start().size();
    }
    result.text += field.text;
  }
  return result;
}

Field substitute(const Field& field, std::string_view placeholder, const Field& value) {
  const size_t first = field.text.find(placeholder);
  if (placeholder.empty() || first == std::string::npos) return field;
  if (field.is(placeholder)) return value;
  // A suffix, as in {}.bak, stays in the same folder.
  if (field.known() && value.kind == Field::Kind::beneath && first == 0 && !contains(field.text, "..")) return value;
  return {field.text, Field::Kind::unknown, std::min(first, field.start().size()), field.splits};
}

}  // namespace interlock::rules::shell
