// The record of how a command ended, and the answer that is made from it.
#pragma once

#include "engine/sessions/decision_entry.h"
#include "sandbox/interface/run.h"

namespace interlock::engine {

// What a command gave.
struct Output {
  struct Stream {
    std::string kept;
    int64_t bytes = 0;
  };
  Stream out;
  Stream errors;
  sandbox::shadow::Summary changed;
  Json::Array held;  // its connections, and a confined agent's tool calls, that were not let through
  Strings reached;   // the first hosts and ports that a confined agent connected to
};

// Without an `outcome`, it records that what became of the command is unknown. Either way it never runs again, unless
// it is known not to have started.
Result<Entry> record_outcome(Store& store, const Session& session, CallState call, const sandbox::Outcome* outcome,
                             const Output& output);
// What the command's caller is told.
Json answer_of(const DecisionEntry& decision, const Entry& outcome);

Json to_json(const std::vector<sandbox::Planted>& planted);

}  // namespace interlock::engine
