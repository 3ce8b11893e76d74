// The records of a call, and the answers that are made from them. An answer says nothing that its record does not.
#pragma once

#include <cstdint>
#include <string>

#include "audit/write/log.h"
#include "engine/call/call.h"
#include "engine/call/calls.h"
#include "engine/consent/consent.h"
#include "engine/sessions/sessions.h"
#include "rules/facts/facts.h"
#include "sandbox/interface/run.h"

namespace interlock::engine {

// A record and its payload.
struct Entry {
  Json envelope;
  Json payload;

  static Result<Entry> read(audit::Log& log, int64_t index);
  int64_t index() const { return envelope["index"].integer(); }
  // Of a session's record.
  Caller caller() const;
  // Of a decision.
  ToolCall tool_call() const;
};

// What the evaluator was given, besides the policy and the call, and what it answered.
struct Assessment {
  rules::Facts facts;
  rules::SessionState recalled;
  rules::Decision decision;
  rules::Targets targets;  // kept for queries, which have no policy to read the arguments by
};

// Makes up a call id if the caller gave none.
Result<Entry> record_decision(audit::Log& log, const rules::Policy& policy, const Call& call, const Session& session,
                              const Assessment& assessment, const Consent& consent);
Json answer_of(const Entry& decision);

// What a command gave.
struct Output {
  struct Stream {
    std::string kept;
    uint64_t bytes = 0;
  };
  Stream out;
  Stream errors;
  Json::Array held;  // its connections that were not let through
};

// Without an `outcome`, it records that what became of the command is unknown. Either way it never runs again, unless
// it is known not to have started.
Result<Entry> record_outcome(audit::Log& log, const Session& session, CallState call, const sandbox::Outcome* outcome,
                             const Output& output);
Json answer_of(const Entry& decision, const Entry& outcome);

Json to_json(const std::vector<sandbox::Planted>& planted);

}  // namespace interlock::engine
