#pragma once

#include "engine/call/calls.h"
#include "engine/call/folders.h"
#include "engine/call/records.h"
#include "engine/sessions/sessions.h"
#include "sandbox/interface/supervisor.h"

namespace interlock::engine {

// A call that has been judged and recorded.
struct Judgement {
  enum class Next {
    answer,  // with `answer`
    run,     // the command is allowed, and has not been started before
    join,    // the same command is running already
  };

  Next next = Next::answer;
  Json answer;
  Session session;
  Folders folders;
  CallState state;
  Entry entry;

  // These are set unless it is a repeat.
  Assessment assessment;
  Consent consent;
  bool labels_rose = false;
  sandbox::FileLabels stains;
};

// Gathers a call's facts and evaluates them. It changes nothing.
Result<Assessment> assess(audit::Log& log, const Context& context, const Call& call, const Session& session,
                          const Folders& folders);

}  // namespace interlock::engine
