#pragma once

#include <vector>

#include "model/settings/witness_settings.h"
#include "rules/toml/document.h"

namespace interlock::rules {

// The [[witness]] tables of a policy. docs/witnesses.md describes them.
Result<std::vector<WitnessSettings>> read_witness_tables(const Node& document);

}  // namespace interlock::rules
