#include "model/profile/tokens.h"

namespace interlock {

const Json& value_at(const Json& document, std::string_view place) {
  const Json* value = &document;
  for (const std::string_view key : split(place, '.')) value = &(*value)[key];
  return *value;
}

void set_value_at(Json& document, std::string_view place, Json value) {
  const size_t dot = place.find('.');
  if (dot == place.npos) return (void)document.set(place, std::move(value));
  Json inner = document[place.substr(0, dot)];
  set_value_at(inner, place.substr(dot + 1), std::move(value));
  document.set(place.substr(0, dot), std::move(inner));
}

std::string stand_in_for(std::string_view name, std::string_view value) {
  std::string_view kept;
  if (value.starts_with("eyJ") && std::ranges::count(value, '.') == 2) kept = value.substr(0, value.rfind('.') + 1);
  for (const std::string_view prefix : {"gho_", "ghu_", "ghp_", "github_pat_"}) {
    if (value.starts_with(prefix)) kept = prefix;
  }
  return std::string(kept) + placeholder_for(name);
}

}  // namespace interlock
