#pragma once

#include "engine/calls.h"
#include "engine/folders.h"
#include "engine/records.h"
#include "engine/sessions.h"
#include "sandbox/overseer.h"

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
  Weighed weighed;
  Consent consent;
  bool labels_rose = false;
  sandbox::Stains stains;
};

// Gathers a call's facts and evaluates them. It changes nothing.
Result<Weighed> weigh(audit::Log& log, const Setting& setting, const Call& call, const Session& session,
                      const Folders& folders);

}  // namespace interlock::engine
