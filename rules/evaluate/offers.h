// The lasting answers that a person is offered for a held call. Pure.
#pragma once

#include "model/tool_call.h"
#include "rules/facts/payload.h"
#include "rules/policy/policy.h"

namespace interlock::rules {

// `held` is what `evaluate` made of the rest. Those that would do the most for later calls come first, and a tool's
// descriptions, of which at most one is true, last.
LastingAnswers answers_on_offer(const Policy& policy, const ToolCall& call, const Facts& facts,
                                const SessionState& session, const Decision& held);

// What the person says by giving it, as a clause. It is not masked.
std::string show_answer(const LastingAnswer& answer, const Places& places);

// A digest of all in a policy that a grant for this held call rests on, so that an edit of anything else leaves it be.
// `answer` is null for a grant of another kind.
std::string basis_of_grant(const Policy& policy, const ToolCall& call, const DecisionPayload& asked,
                           const LastingAnswer* answer);

}  // namespace interlock::rules
