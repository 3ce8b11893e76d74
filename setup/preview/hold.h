#pragma once

#include "model/tool_call.h"
#include "rules/facts/decision.h"
#include "rules/facts/facts.h"

namespace interlock::preview {

// A call that a policy does not simply allow, with all that its judging gave. Only `decision` has its secrets masked.
struct Held {
  ToolCall call;
  rules::Facts facts;
  rules::Decision decision;
  std::optional<rules::LastingAnswer> offer;  // that is taken if the call is approved

  // Watch mode makes no difference.
  Verdict verdict() const { return decision.would.value_or(decision.verdict); }
  // A few words that calls held on the same ground share.
  std::string cause() const;
};

}  // namespace interlock::preview
