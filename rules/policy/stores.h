// Where a store keeps labels. The daemon and a simulation differ only in where they keep the slots.
#pragma once

#include "rules/policy/rule.h"

namespace interlock::rules {

// A store has a slot for each key, which is never like these: one for all its values, and one for those whose key was
// unclear.
constexpr std::string_view kSlotOfAll = "*";
constexpr std::string_view kSlotOfUnclear = "?";

// The plain keys that a call names, or that these texts are. None if any is missing or unclear.
Strings keys_in(const StoreUse& use, const Json& args);
Strings keys_among(const Strings& texts);

// A value without a key may come back under any, and a recall without one may bring any value.
Strings slots_written(Strings keys);
Strings slots_read(Strings keys);

std::string recall_cause(std::string_view store);

}  // namespace interlock::rules
