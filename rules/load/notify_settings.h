#pragma once

#include <vector>

#include "model/settings/notify_settings.h"
#include "rules/toml/document.h"

namespace interlock::rules {

// A policy's [[notify]] tables. No file or variable that they name is read here, so a policy can be checked anywhere.
Result<std::vector<NotifyEndpoint>> read_notify_tables(const Node& document);

}  // namespace interlock::rules
