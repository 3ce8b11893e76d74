// The evaluator's inputs and output as JSON, the form in which a decision's payload keeps them. Members that are empty
// or at their default are left out. This is a stored format: add to it, and change nothing.
#pragma once

#include "base/json/json.h"
#include "rules/facts/decision.h"
#include "rules/facts/facts.h"

namespace interlock::rules {

Json to_json(const Facts& facts);
Json to_json(const Labels& labels);
Json to_json(const SessionState& session);
// Without its holds, whose targets are not masked.
Json to_json(const Decision& decision);
Json to_json(const std::vector<Hold>& holds);
Json to_json(const std::vector<Destination>& destinations);

Facts facts_from(const Json& json);
Labels labels_from(const Json& json);
SessionState session_from(const Json& json);
std::vector<Hold> holds_from(const Json& json);

}  // namespace interlock::rules
