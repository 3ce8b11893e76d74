// A session's changes as an operator is shown them. docs/socket.md describes it.
#pragma once

#include "engine/undo/subject.h"

namespace interlock::engine {

struct Listing {
  ChangeQuery query;
  std::optional<int64_t> record;  // only that command's, tool call's or undo's
  bool with_diff = false;
};

// What each step was, by its record.
using StepTitles = std::map<int64_t, std::string>;

// For the journal's thread. It records that they were looked at.
Result<StepTitles> title_steps(Store& store, const ChangedSession& changed, const Listing& listing);
// This reads the shadow store, and never the workspace. `context` is that of the session's agent.
Json list_changes(const ChangedSession& changed, const Context& context, const Listing& listing,
                  const StepTitles& titles);

}  // namespace interlock::engine
