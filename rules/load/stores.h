#pragma once

#include "rules/policy/rule.h"
#include "rules/toml/document.h"

namespace interlock::rules {

// A rule's `stores` and `recalls`.
Result<void> read_store_uses(const Node& table, Rule& rule);

}  // namespace interlock::rules
