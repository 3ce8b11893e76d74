#pragma once

#include "rules/toml/document.h"

namespace interlock::rules {

// The `region` of a table; empty if it has none.
Result<std::string> read_region(const Node& table);
// A policy's region, which each of its [[notify]] and [[witness]] tables must declare too.
Result<std::string> read_residency(const Node& document);

}  // namespace interlock::rules
