#pragma once

#include "cli/command.h"

namespace interlock::cli {

// `audit verify --bundle`, with the parameters that the task `verify` would get.
Result<int> verify_bundle(const Invocation& given, const Json& trust);

}  // namespace interlock::cli
