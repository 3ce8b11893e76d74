// What running a call would have led to, as far as its facts say. A transcript does not record it.
#pragma once

#include "model/tool_call.h"
#include "rules/facts/facts.h"

namespace interlock::preview {

// The connections that the sandbox's proxy would be asked for: one for each known destination. A push is not among
// them, since it is judged as its line is.
std::vector<ToolCall> connections_of(const rules::Facts& facts);

// The branch that it leaves checked out, if it switches to one. Empty if that has no name or is not known.
std::optional<std::string> branch_after(const rules::Facts& facts);

}  // namespace interlock::preview
