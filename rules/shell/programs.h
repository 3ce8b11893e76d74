// What programs do with their arguments, as described in rules/programs/ and in a policy's [[program]] tables.
#pragma once

#include <memory>
#include <vector>

#include "base/result.h"
#include "rules/document.h"

namespace interlock::rules::shell {

// Cheap to copy, and safe to share between threads.
class Programs {
 public:
  // The built-in descriptions, with the user's `tables` added. One of those replaces a built-in of the same name.
  static Result<Programs> load(const std::vector<const Node*>& tables);
};

}  // namespace interlock::rules::shell
