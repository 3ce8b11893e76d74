// The commands of a line, written out again so that a host's own rules can be matched against them. They are never run.
//
// The agent's text is not copied: each word is built from quoted text and a few harmless characters. So however the
// line was understood, no shell reads more into these than one simple command each.
#pragma once

#include "base/result.h"
#include "base/text/text.h"

namespace interlock::hooks {

enum class Detail {
  words,  // literal words alone: Codex applies no rule to a line that has anything else
  all,    // with assignments, wildcards, plain variables, and redirections to and from files
};

// One for each simple command, wherever it is nested. Fails if the line is not understood to its end.
Result<Strings> mirrored_commands(std::string_view line, Detail detail);

// As `shell_quote`, but without a backslash, which Codex does not read either.
std::string plainly_quoted(std::string_view text);

}  // namespace interlock::hooks
