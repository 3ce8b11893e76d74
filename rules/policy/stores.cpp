#include "rules/policy/stores.h"

#include "rules/arguments/keys.h"

namespace interlock::rules {

Strings keys_in(const StoreUse& use, const Json& args) {
  Strings keys;
  for (const std::string& name : use.keys) {
    const Strings named = plain_keys(args, name);
    if (named.empty()) return {};
    add_each_once(keys, named);
  }
  return keys;
}

Strings keys_among(const Strings& texts) { return plain_keys(Json(texts), ""); }

Strings slots_written(Strings keys) {
  if (keys.empty()) keys.emplace_back(kSlotOfUnclear);
  keys.emplace_back(kSlotOfAll);
  return keys;
}

Strings slots_read(Strings keys) {
  keys.emplace_back(keys.empty() ? kSlotOfAll : kSlotOfUnclear);
  return keys;
}

std::string recall_cause(std::string_view store) { return fmt::format("recalling from the store {}", store); }

}  // namespace interlock::rules
