#pragma once

#include <map>

#include "setup/preview/rehearsal.h"

namespace interlock::preview {

// A held use of a tool, as it may be shown: its secrets are masked.
struct Example {
  std::string session;
  std::string file;
  size_t line = 0;
  std::string tool;
  std::string call;
  Verdict verdict = Verdict::ask;
  std::string cause;
  std::string reason;

  static Example of(const transcripts::Step& step, const Held& held, const rules::Scanner& scanner);
  void fields(auto& f) {
    f.always("session", session, "file", file, "line", line, "tool", tool, "call", call, "verdict", verdict);
    f.always("cause", cause, "reason", reason);
  }
};

// What one rehearsal held. Denied calls are among those.
struct Tally {
  struct Session {
    std::string file;
    size_t calls = 0;
    size_t held = 0;
  };
  struct Cause {
    size_t held = 0;
    Example first;
  };

  std::map<std::string, Session> sessions;
  std::map<std::string, Cause> causes;
  size_t calls = 0;
  size_t held = 0;
  size_t denied = 0;

  void add(const transcripts::Step& step, const std::optional<Example>& example);
  // With two decimals.
  std::string per_100() const;
  size_t sessions_held() const;
  // The one with the most held calls. There is at least one session.
  const std::pair<const std::string, Session>& worst() const;
};

}  // namespace interlock::preview
