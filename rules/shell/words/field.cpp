#include "rules/shell/words/field.h"

#include "rules/shell/syntax/limits.h"

namespace interlock::rules::shell {

Folders either(Folders a, const Folders& b) {
  if (a.empty() || b.empty()) return {};
  add_each_once(a, b);
  return a.size() <= kMaxFolders ? a : Folders();
}

Field with_values(Field summary, const Fields& fields) {
  Strings values;
  for (const Field& field : fields) {
    if (field.values) {
      append(values, *field.values);
    } else if (field.kind != Field::Kind::unknown) {
      values.push_back(field.text);
    }
  }
  if (!values.empty()) summary.values = std::make_shared<const Strings>(std::move(values));
  return summary;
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

bool stays_beneath(std::string_view suffix) {
  constexpr size_t kLongest = 256;
  if (suffix.size() > kLongest || contains(suffix, "..")) return false;
  return suffix.empty() || suffix[0] == '/' || (suffix.size() > 1 && suffix[0] == '.' && is_alnum(suffix[1]));
}

Field substitute(const Field& field, std::string_view placeholder, const Field& value) {
  const size_t first = field.text.find(placeholder);
  if (placeholder.empty() || first == std::string::npos) return field;
  if (field.is(placeholder)) return value;

  if (field.known() && value.kind == Field::Kind::beneath && first == 0 &&
      stays_beneath(field.text.substr(placeholder.size())))
    return value;
  return {field.text, Field::Kind::unknown, std::min(first, field.start().size()), field.splits};
}

}  // namespace interlock::rules::shell
