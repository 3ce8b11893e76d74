// The first half of the evaluator: what the rules make of each part of a call, before the session's labels come in.
#pragma once

#include "model/tool_call.h"
#include "rules/evaluate/readers.h"
#include "rules/facts/decision.h"
#include "rules/facts/facts.h"
#include "rules/gather/targets.h"
#include "rules/policy/policy.h"

namespace interlock::rules {

// What is assumed of a tool, program or line that nothing describes.
constexpr int kUnknown = 60;
// What vouching lowers `egress` and `impact` to, and what readers lower `egress` to.
constexpr int kVouched = 10;

// A ground for not simply allowing a call.
struct Objection {
  Verdict verdict = Verdict::ask;
  std::string reason;
  std::string remedy;
  Hold hold;
  bool always = false;  // it holds in watch mode too
  std::string rule;     // that raises it, if one does
};

// One of the things that give a part its `egress` and `impact`.
struct Capability {
  Hold hold;
  Score egress;
  int impact = 0;
  Recipients recipients;
};

struct PartAssessment {
  Labels brings;
  Score egress;
  Score impact;
  std::vector<Destination> destinations;
  std::vector<Destination> unvouched;         // of those
  std::vector<Destination> unvouched_values;  // of what it acts on
  std::vector<Capability> capabilities;
  std::vector<Objection> objections;
  std::vector<const Rule*> rules;  // that matched
  Strings counted;
  bool unknown_tool = false;
  bool vouches = false;
  Strings vouching_fields;  // with an empty one for the whole output
};

// One for each part of `facts`. Pure.
std::vector<PartAssessment> assess(const Policy& policy, const ToolCall& call, const Applicable& applicable,
                                   const Facts& facts, const SessionState& session);

}  // namespace interlock::rules
