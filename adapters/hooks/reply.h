// What a hook prints, in each host's form. Nothing here does I/O.
#pragma once

#include "adapters/hooks/event.h"

namespace interlock::hooks {

struct Answer {
  enum class Kind {
    proceed,  // never "allow", which would skip the user's own permission rules
    refuse,
    ask,      // with the host's own prompt
    rewrite,  // run another shell line
  };
  Kind kind = Kind::proceed;
  std::string text;  // the reason, or the line
};

// Whether the host would put an "ask" for this event to a person. Some take it for "allow".
bool can_ask(const Event& event);
// Whether the host would run another line in place of this event's.
bool can_rewrite(const Event& event);

// Null if nothing is to be printed.
Json reply_to(const Event& event, const Answer& answer);

}  // namespace interlock::hooks
