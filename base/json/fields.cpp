#include "base/json/fields.h"

#include <climits>

namespace interlock {

const Json& Fields::any(std::string_view key, Need need) {
  asked_.push_back(key);
  if (need == Need::required && !has(key)) reject(fmt::format("\"{}\" is missing", key));
  return object_[key];
}

const Json& Fields::typed(std::string_view key, Need need, bool (Json::*is_right)() const, std::string_view type) {
  const Json& value = any(key, need);
  if (!value.is_null() && !(value.*is_right)()) reject(fmt::format("\"{}\" must be {}", key, type));
  return value;
}

const Json& Fields::object(std::string_view key, Need need) { return typed(key, need, &Json::is_object, "an object"); }

std::string Fields::text(std::string_view key, Need need) {
  return typed(key, need, &Json::is_string, "a string").string();
}

std::string Fields::name(std::string_view key, Need need) {
  std::string value = text(key, need);
  if (has(key) && (value.empty() || value.size() > kMaxNameBytes || printable(value) != value)) {
    reject(fmt::format("\"{}\" must be 1 to {} bytes of printable text", key, kMaxNameBytes));
  }
  return value;
}

std::string Fields::path(std::string_view key) {
  std::string value = text(key, Need::optional);
  if (has(key) && (!value.starts_with('/') || value.size() >= PATH_MAX || contains(value, '\0'))) {
    reject(fmt::format("\"{}\" must be an absolute path of under {} bytes", key, PATH_MAX));
  }
  return value;
}

Strings Fields::texts(std::string_view key) {
  const Json& list = typed(key, Need::optional, &Json::is_array, "a list of strings");
  if (!std::ranges::all_of(list.items(), &Json::is_string)) reject(fmt::format("\"{}\" must hold only strings", key));
  return list.strings();
}

bool Fields::flag(std::string_view key) {
  return typed(key, Need::optional, &Json::is_bool, "true or false").boolean();
}

std::optional<int64_t> Fields::integer(std::string_view key, int64_t min, int64_t max) {
  const Json& value = any(key, Need::optional);
  if (value.is_integer() && value.integer() >= min && value.integer() <= max) return value.integer();
  if (!value.is_null()) reject(fmt::format("\"{}\" must be a whole number from {} to {}", key, min, max));
  return {};
}

void Fields::reject(std::string message) {
  if (error_.empty()) error_ = std::move(message);
}

Result<void> Fields::finish() const {
  if (!object_.is_object() && !object_.is_null()) return invalid("the parameters must be an object");
  for (const Json::Member& member : object_.members()) {
    if (includes(asked_, member.key)) continue;
    const std::string hint = asked_.empty() ? "" : fmt::format("; the nearest is \"{}\"", nearest(member.key, asked_));
    return invalid("unknown parameter \"{}\"{}", printable(shorten(member.key, 64)), hint);
  }
  if (!error_.empty()) return invalid("{}", error_);
  return {};
}

}  // namespace interlock
