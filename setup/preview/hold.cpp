#include "setup/preview/hold.h"

namespace interlock::preview {

std::string Held::cause() const {
  if (facts.parts.empty()) return "a call that cannot be judged";
  const std::string where = call.is_connection() ? ", on a connection" : "";
  if (!decision.deciding.empty()) return "the rule " + decision.deciding.front() + where;
  for (const rules::Hold& hold : decision.holds) {
    if (!hold.cause.starts_with("the rule ")) return hold.cause + where;
  }
  if (!decision.opaque.empty()) return "what cannot be understood";
  return (decision.holds.empty() ? "the score" : decision.holds.front().cause) + where;
}

}  // namespace interlock::preview
