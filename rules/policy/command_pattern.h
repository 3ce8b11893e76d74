#pragma once

#include "rules/facts/facts.h"
#include "rules/shell/descriptions/programs.h"

namespace interlock::rules {

// One entry of a rule's `command`: a program, its leading words, and options that must be present.
class CommandPattern {
 public:
  enum class Match {
    no,
    perhaps,  // a word that it tests is known only at run time
    yes,
  };

  static Result<CommandPattern> parse(std::string_view text, const shell::Programs& programs);

  // For a rule that tightens: the program in any folder, as a wrapper, or as the script that another runs.
  Match may_be(const Part& part) const;
  // For a rule that allows: the program under just this name, meaning what it usually does.
  bool is(const Part& part) const;

 private:
  struct Word {
    std::string text;
    bool may_be_value = false;  // it follows an option
  };

  Match match_arguments(const Part& part) const;

  Strings wrappers_;
  std::string program_;
  std::vector<Word> words_;
  Strings options_;
};

}  // namespace interlock::rules
