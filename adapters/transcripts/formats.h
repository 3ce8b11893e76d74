// From one line of a host's transcript to its steps. Most lines have none. Nothing here does I/O.
#pragma once

#include "adapters/transcripts/step.h"

namespace interlock::transcripts {

// Each line of Claude Code's stands alone.
Result<Steps> claude_steps(const Json& entry);

// Codex says once which session and folder the lines after it belong to.
class CodexRollout {
 public:
  static bool is_entry(const Json& entry) { return entry["payload"].is_object(); }
  Result<Steps> steps(const Json& entry);

 private:
  void begin(const Json& about);
  Result<Steps> of_event(std::string_view name, Json message) const;
  Result<Steps> of_item(const Json& item);
  Result<Steps> of_scripted(const Json& item);

  Step common_;
  bool is_delegated_ = false;
  std::string silent_script_;  // the id of a script that uses tools, until one of those uses is seen
};

// The step of a result, which needs no more than to be told from the others.
Step result_step(Step common, std::string call_id, Json output, bool failed);
// The text of a message that is a string or a list of blocks.
std::string text_in(const Json& content);

}  // namespace interlock::transcripts
