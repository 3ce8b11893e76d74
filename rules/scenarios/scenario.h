// Scenario files, with which a policy's author tests several calls in a row. docs/policy-tools.md has the format.
#pragma once

#include "rules/policy/policy.h"

namespace interlock::rules {

struct ScenarioResult {
  std::string name;
  std::string failure;  // FILE:LINE:COLUMN and what was expected; empty if it passed
};

// Runs each scenario in `text` under `policy`, or under its own if it has one. An error means that the file is wrong.
// Nothing is run for real; a scenario's `files` are made in a scratch folder.
Result<std::vector<ScenarioResult>> run_scenarios(const std::shared_ptr<const Policy>& policy, std::string_view text,
                                                  std::string_view file);

}  // namespace interlock::rules
