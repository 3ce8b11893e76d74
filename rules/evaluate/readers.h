// Whose data a call reads, and whether those that it sends to can see all that the session has read. Pure.
#pragma once

#include "rules/facts/decision.h"
#include "rules/gather/targets.h"
#include "rules/policy/match.h"

namespace interlock::rules {

// The source that `rule` makes of a part, but for its level and cause.
Source source_of(const Rule& rule, const ToolCall& call, const Part& part, const Hit& hit, const Facts& facts);

// Those who would see what a part sends. With none, anyone might.
struct Recipients {
  std::vector<Destination> destinations;
  Strings places;

  bool empty() const { return destinations.empty() && places.empty(); }
};

// As `rule` sees them. `unvouched` are the part's destinations, and the values that it acts on, that nobody vouched
// for.
Recipients recipients_of(const Rule& rule, const ToolCall& call, const Part& part, std::vector<Destination> unvouched);

// The most private of the sources that some recipient may not read.
Score highest_unreadable(const Labels& labels, const Recipients& recipients);

// What an allowed call has read, now that its output names the readers. `structured` is as `structure_of` gives it.
Labels with_readers(Labels raises, const Json& structured);

// Gives the sources that the call of `record` brought the readers that its output names.
void take_readers(Labels& labels, const Decision& decision, int64_t record, const Json& structured);

// What a call's output vouches for.
VouchingText vouching_text_of(const Decision& decision, const Json& args, const Json& output, const Json& structured);

}  // namespace interlock::rules
