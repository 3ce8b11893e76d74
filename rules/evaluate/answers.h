// What lasting answers do to a decision. Pure.
#pragma once

#include "rules/facts/decision.h"
#include "rules/gather/targets.h"

namespace interlock::rules {

// Those of an agent's answers for this workspace that may bear on the call, which are all that its record needs.
// `session` has all but its answers.
LastingAnswers bearing_on(const ToolCall& call, const Applicable& applicable, const Facts& facts,
                          const SessionState& session, LastingAnswers answers);

// Adds to the facts where a tool sends, if a person has named the argument for that.
void add_answered_destinations(const ToolCall& call, const LastingAnswers& answers, Facts& facts);

// What `evaluate` does for a session that has answers.
Decision evaluate_with_answers(const Policy& policy, const ToolCall& call, const Applicable& applicable,
                               const Facts& facts, const SessionState& session);

bool is_development(const LastingAnswers& answers, const EnvFile& file);
// Without what came from the files that hold only development values.
Labels relieved(const Labels& labels, const LastingAnswers& answers);

bool may_run(const LastingAnswers& answers, const Part& part, const Places& places);

// Whether a person can speak for this source alone: it is no credential, and it is known whose it is.
bool can_be_shared(const Policy& policy, const Source& source);

// The scores of a tool that no rule describes. `answer` is null if no person has either.
struct ToolAim {
  bool has_unvouched = false;  // among the destinations in its arguments
  bool has_any = false;
};
Risk scores_of_tool(const ToolDefinition& definition, const LastingAnswer* answer, ToolAim aim);
const LastingAnswer* description_among(const LastingAnswers& answers);

}  // namespace interlock::rules
