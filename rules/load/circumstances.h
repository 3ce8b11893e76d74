#pragma once

#include "rules/policy/rule.h"
#include "rules/toml/document.h"

namespace interlock::rules {

// A rule's `after`, `total` and `principal`. Its tools and effects must have been read.
Result<void> read_circumstances(const Node& table, Rule& rule);

}  // namespace interlock::rules
