// The narrow additions to a policy that might let a held call pass, and how they are written. Pure.
#pragma once

#include "rules/gather/content.h"
#include "rules/policy/policy.h"
#include "setup/preview/hold.h"

namespace interlock::preview {

struct Draft {
  enum class Kind { host, recipient, reading_tool, writing_tool, program };
  Kind kind = Kind::host;
  std::string name;  // printable, with no wildcard and no secret
  // Of a program: the only uses of it that are described.
  Strings commands;
  Strings options;

  // Takes on the uses of another with the same kind and name.
  void add(const Draft& other);
  // What is no longer held, as a sentence.
  std::string gives_up() const;
};

// Whether no addition may let it pass: it is denied, a rule asks for it outright, or it has a secret in hand.
bool is_guarded(const rules::Policy& policy, const Held& held);
std::vector<Draft> drafts_for(const rules::Policy& policy, const Held& held, const rules::Scanner& scanner);

struct Noted {
  Draft draft;
  std::string note;
};
// As tables of a policy, each under its note.
std::string as_toml(const std::vector<Noted>& drafts);
// `text` as lines of comment, whatever it holds.
std::string as_comment(std::string_view text, std::string_view indent = "");

}  // namespace interlock::preview
