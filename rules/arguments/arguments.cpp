#include "rules/arguments/arguments.h"

namespace interlock::rules {
namespace {

using Visit = std::function<void(std::string_view, const std::string&)>;

void visit_leaves(std::string_view key, const Json& value, const Visit& visit) {
  if (value.is_string()) visit(key, value.string());
  if (value.is_number() || value.is_bool()) visit(key, value.dump());
  for (const Json& item : value.items()) visit_leaves(key, item, visit);
  for (const Json::Member& member : value.members()) visit_leaves(member.key, member.value, visit);
}

void visit_named(const Json& value, std::string_view name, const Visit& visit) {
  for (const Json& item : value.items()) visit_named(item, name, visit);
  if (const Json* whole = value.find(name)) visit_leaves("", *whole, visit);
  if (const size_t dot = name.find('.'); dot != name.npos && value.is_object()) {
    visit_named(value[name.substr(0, dot)], name.substr(dot + 1), visit);
  }
}

}  // namespace

void each_leaf(const Json& value, const Visit& visit) { visit_leaves("", value, visit); }

Strings argument_values(const Json& args, std::string_view name) {
  Strings values;
  visit_named(args, name, [&](std::string_view, const std::string& text) { values.push_back(text); });
  return values;
}

std::string as_text(const Json& value) {
  if (value.is_string()) return value.string();
  std::string text;
  each_leaf(value, [&](std::string_view key, const std::string& leaf) {
    // A long key would otherwise be repeated for each item of a long list.
    if (!key.empty()) (text += shorten(key, 64)) += ": ";
    (text += leaf) += '\n';
  });
  return text;
}

}  // namespace interlock::rules
