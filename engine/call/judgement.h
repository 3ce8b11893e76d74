#pragma once

#include "engine/call/folders.h"
#include "engine/consent/consent.h"
#include "engine/sessions/decision_entry.h"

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
  DecisionEntry entry;
  // These are set unless it is a repeat.
  Consent consent;
  bool labels_rose = false;
  sandbox::FileLabels file_labels;
  std::optional<sandbox::HarmlessFiles> harmless;  // for a call in a sandbox

  const rules::Facts& facts() const { return entry.payload.facts; }
  const rules::Decision& decision() const { return entry.payload.decision; }
};

}  // namespace interlock::engine
