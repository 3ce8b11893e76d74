#include "rules/arguments/keys.h"

#include "base/text/amount.h"
#include "base/text/percent.h"

namespace interlock::rules {
namespace {

constexpr size_t kMaxKeys = 100;

std::string bare_name(std::string_view text) {
  std::string bare = lower(text);
  std::erase_if(bare, [](char c) { return is_ascii(c) && !is_alnum(c); });
  return bare;
}

// False if something is missing or of the wrong type.
bool collect_values(const Json& value, std::string_view path, std::vector<const Json*>& found) {
  if (value.is_array()) {
    return !value.items().empty() &&
           std::ranges::all_of(value.items(), [&](const Json& item) { return collect_values(item, path, found); });
  }
  if (path.empty()) {
    found.push_back(&value);
    return value.is_string() || value.is_number();
  }
  const size_t dot = path.find('.');
  const std::string_view first = path.substr(0, dot);
  const std::string bare_first = bare_name(first);
  for (const Json::Member& member : value.members()) {
    if (dot != path.npos && member.key == path) {
      if (!collect_values(member.value, "", found)) return false;
    } else if (bare_name(member.key) == bare_first) {
      if (!collect_values(member.value, dot == path.npos ? "" : path.substr(dot + 1), found)) return false;
    }
  }
  // A tool that ignores the other spellings would see none.
  return value.find(first) != nullptr || value.find(path) != nullptr;
}

}  // namespace

std::optional<std::vector<const Json*>> whole_values(const Json& args, std::string_view name) {
  std::vector<const Json*> found;
  if (!collect_values(args, name, found)) return {};
  return found;
}

std::string scalar_text(const Json& value) { return value.is_string() ? value.string() : value.dump(); }

std::optional<std::string> plain_key(std::string_view text) {
  std::string decoded = percent_decoded(trim(text));
  if (!std::ranges::all_of(decoded, is_ascii)) return {};
  if (const std::optional<Amount> number = Amount::parse(decoded)) decoded = number->text();
  // Mail for ann+1@club.example reaches Ann.
  if (const size_t tag = decoded.find('+'), at = decoded.find('@'); tag < at && at != decoded.npos)
    decoded.erase(tag, at - tag);
  const std::string bare = bare_name(decoded);
  std::string key;
  for (size_t at = 0; at < bare.size(); ++at) {
    const bool starts_number = key.empty() || !is_digit(key.back());
    const bool is_padding = bare[at] == '0' && starts_number && at + 1 < bare.size() && is_digit(bare[at + 1]);
    if (!is_padding) key += bare[at];
  }
  if (key.empty()) return {};
  return key;
}

Strings plain_keys(const Json& args, std::string_view name) {
  Strings keys;
  for (const Json* value : whole_values(args, name).value_or(std::vector<const Json*>())) {
    const std::optional<std::string> key = plain_key(scalar_text(*value));
    if (key) add_once(keys, *key);
    if (!key || keys.size() > kMaxKeys) return {};
  }
  return keys;
}

}  // namespace interlock::rules
