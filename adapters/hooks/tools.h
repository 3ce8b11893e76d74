// A host's tools, as the calls that the policy knows.
#pragma once

#include "adapters/hooks/event.h"

namespace interlock::hooks {

struct Call {
  std::string tool;
  // Only what bears on what it does. A model rewords the rest, and its repeat must still match the approval.
  Json args;
  std::string cwd;
  bool runs_in_shell = false;  // the host runs this very line, so it can be sent to the sandbox
};

// One use of a tool may be several calls: a patch has one for each file. There is always at least one.
Result<std::vector<Call>> calls_of(const Event& event);

// What the tool gave back, without pictures.
std::string output_text(const Json& output);

}  // namespace interlock::hooks
