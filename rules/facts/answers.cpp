#include "rules/facts/answers.h"

namespace interlock::rules {

ToolDefinition ToolDefinition::of(const Json& definition, std::string digest) {
  const Json& hints = definition["annotations"];
  return {std::move(digest), hints["readOnlyHint"] == Json(false), hints["destructiveHint"] == Json(true),
          hints["openWorldHint"] == Json(true)};
}

}  // namespace interlock::rules
