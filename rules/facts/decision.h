// What the evaluator is told about a session, and what it answers.
// Each `fields` is a stored format: add to it, and change nothing.
#pragma once

#include <array>
#include <map>

#include "base/json/codec.h"
#include "model/quorum.h"
#include "model/verdict.h"
#include "rules/facts/answers.h"

namespace interlock::rules {

struct SessionState {
  Labels labels;
  Strings vouched;                            // those of the call's destinations that the user or a vouching tool named
  std::map<std::string, int> counts;          // for each rule with `after`, the earlier calls that count towards it
  bool redefined = false;                     // the tool's definition is not one that the agent was first given
  Labels pending;                             // what it may have read, until some output says; counts as `labels` do
  ToolDefinition definition;                  // of a tool that no rule describes
  LastingAnswers answers;                     // that may bear on the call
  std::map<std::string, std::string> totals;  // for each rule with `total`, what the earlier calls come to
  std::map<std::string, Labels> recalled;     // for each rule with `recalls`, what was stored under the call's keys

  void fields(auto& f) {
    f.if_set("labels", labels, "vouched", vouched, "counts", counts, "redefined", redefined, "pending", pending);
    f.if_set("definition", definition, "answers", answers);
    f.if_set("totals", totals, "recalled", recalled);
  }
  bool operator==(const SessionState&) const = default;
};

// One ground on which a call is held, at one of its destinations. These are what a grant covers.
struct Hold {
  // How far a grant may go.
  enum class Reach { once, command, cause };
  friend auto names_of(Reach) { return std::array{"once", "command", "cause"}; }
  // Starts a target that is named for a plain GET alone.
  static constexpr std::string_view kOnlyFetched = "GET ";

  std::string cause;  // "unfamiliar programs", "the rule mail"
  Reach reach = Reach::cause;
  std::string target;  // the unvouched destination or payee, if there is one

  void fields(auto& f) {
    if (f.kReads) reach = Reach::once;  // one that cannot be read gives a grant no room
    f.always("reach", reach);
    f.if_set("cause", cause, "target", target);
  }
  auto operator<=>(const Hold&) const = default;
};

struct Decision {
  Verdict verdict = Verdict::deny;
  std::optional<Verdict> would;  // in watch mode, what `verdict` would have been, if not allow
  Score data;
  Score untrusted;
  Score egress;
  Score impact;
  Strings rules;
  Strings deciding;  // those of them that hold or deny it, or in watch mode would
  Strings opaque;
  Quorum quorum;
  std::vector<Hold> holds;  // if the verdict is `ask` and the rules leave room for a grant
  std::string reason;
  Strings answers;   // the grants of the lasting ones that it rests on
  Strings remedies;  // what would let the call pass

  // What follows if the call goes ahead.
  Labels raises;
  bool vouches = false;
  Strings vouching_fields;  // of its output; none for all of it
  Strings counted;          // the rules whose counts, totals or stores it concerns

  Risk risk() const { return {data.level, untrusted.level, egress.level, impact.level}; }
  // Without `deciding` and `answers`, which the record has, and `holds`, whose targets are not masked.
  void fields(auto& f) {
    int approvals = quorum.people();
    f.always("verdict", verdict, "would", would, "approvals", approvals);
    f.if_set("data", data, "untrusted", untrusted, "egress", egress, "impact", impact, "rules", rules);
    f.if_set("opaque", opaque, "quorum", quorum, "reason", reason, "remedies", remedies);
    f.if_set("raises", raises, "vouches", vouches, "vouching_fields", vouching_fields, "counted", counted);
  }
  bool operator==(const Decision&) const = default;
};

}  // namespace interlock::rules
