// What a call of a tool other than the shell would do, by its arguments and by what the rules say of them.
#pragma once

#include "model/tool_call.h"
#include "rules/facts/facts.h"
#include "rules/policy/policy.h"

namespace interlock::rules {

// The argument of that name, which a built-in tool cannot do without.
Result<std::string> needed_argument(const ToolCall& call, std::string_view name);

Result<Part> part_of_tool(const ToolCall& call, const std::vector<const Rule*>& applicable, const Places& places);

// A tool that names no recipient sends to wherever it is set up for. That becomes a destination where it matters: for
// a secret or a file in hand, and so that a trusted link in the text does not vouch for the call.
void add_own_service(const Policy& policy, const ToolCall& call, const std::vector<const Rule*>& applicable,
                     Facts& facts);

}  // namespace interlock::rules
