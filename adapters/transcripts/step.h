#pragma once

#include "adapters/hooks/event.h"
#include "base/time/time.h"

namespace interlock::transcripts {

// A prompt, a use of a tool or its result, with what a transcript knows of it and a hook is not told.
struct Step {
  // A result has only its session, `call_id`, `output` and `failed`.
  hooks::Event event;
  Millis time = 0;
  size_t line = 0;
  std::string uuid;  // that stays the same wherever the host copies it, if it has one

  std::string parent;       // the session whose sub-agent this is, if the event does not name that already
  std::string forked_from;  // the session that this one goes on from
  // As the host recorded them.
  std::string branch;
  bool is_first_branch = false;  // it is that of the session's start, and may have changed since
  std::string remote;

  bool was_refused = false;  // of a result: the user did not let the tool run
  bool is_repeat = false;    // it was copied from another session, and counts there
};

using Steps = std::vector<Step>;

}  // namespace interlock::transcripts
