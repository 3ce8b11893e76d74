// Sorts a command's arguments into subcommands, options and operands, as the program itself would.
#pragma once

#include "rules/shell/descriptions/description.h"
#include "rules/shell/words/field.h"

namespace interlock::rules::shell {

struct GivenOption {
  const Option* option = nullptr;
  std::optional<Field> value;
  bool follows_operand = false;
};

struct UnlistedOption {
  std::string name;
  std::optional<Field> value;  // what is attached to it, or else the word after it
  bool attached = false;
};

// Points into the description that it was read with.
struct Arguments {
  std::vector<const Description*> levels;  // the program, then each subcommand
  std::vector<Part::Word> words;           // the subcommands, then the operands
  Strings spellings;                       // of every option, sorted
  std::vector<GivenOption> options;        // those that are described
  Fields operands;
  std::vector<UnlistedOption> unlisted;
  // The subcommand is not described, or an option that is not stands where its value could be taken for the command.
  bool doubtful = false;

  // As the nearest subcommand that has the key says.
  Unlisted meaning_of_unlisted() const;
};

// `argv` starts with the program.
Arguments read_arguments(const Description& program, const Fields& argv);

}  // namespace interlock::rules::shell
