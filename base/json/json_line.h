#pragma once

#include "base/json/json.h"

namespace interlock {

// One line, without its end. JSON lets DEL, C1 controls and direction marks stand as they are, and a terminal would
// obey them, so here they are escaped too.
std::string json_line(const Json& value);

}  // namespace interlock
