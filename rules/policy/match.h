// Whether a rule's conditions hold. Each comes in two senses, so that doubt always makes the verdict stricter: a rule
// that allows must cover all of a part, and any other needs only one thing in it.
#pragma once

#include "model/tool_call.h"
#include "rules/facts/facts.h"
#include "rules/policy/rule.h"

namespace interlock::rules {

// The conditions on the call as a whole: agent, tool, confinement, arguments, principal and request.
bool may_apply(const Rule& rule, const ToolCall& call);
bool allows_call(const Rule& rule, const ToolCall& call);
// Whether its `principal`, if it has one, holds beyond doubt.
bool is_sure_of_principal(const Rule& rule, const ToolCall& call);

// What in a part met a rule's conditions. It points into the part and its destinations.
struct Hit {
  const FileUse* file = nullptr;
  const Destination* destination = nullptr;
  bool certain = true;  // else it hangs on a word known only at run time, or on destinations that were not read
};

// The conditions on one part, given all its destinations.
std::optional<Hit> find_hit(const Rule& rule, const Part& part, const std::vector<Destination>& destinations,
                            const Facts& facts);
bool allows_part(const Rule& rule, const Part& part, const std::vector<Destination>& destinations, const Facts& facts);

// Whether each of them is surely among the rule's, if it has any.
bool covers_destinations(const Rule& rule, const std::vector<Destination>& destinations);

}  // namespace interlock::rules
