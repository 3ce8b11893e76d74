// What programs do with their arguments, as described in rules/programs/ and in a policy's [[program]] tables.
#pragma once

#include "rules/toml/document.h"

namespace interlock::rules::shell {

struct Description;

// Cheap to copy, and safe to share between threads. By default it holds the built-in descriptions.
class Programs {
 public:
  // The built-in descriptions, with the user's `tables` added. One of those replaces a built-in of the same name.
  static Result<Programs> load(const std::vector<const Node*>& tables);

  // The words that follow `program` in a rule, spelled as Part::words would have them: npm's "i" is "install".
  Strings canonical_words(std::string_view program, Strings words) const;

  // Null if the program is not described. Valid while this or a copy lives.
  const Description* find(std::string_view program) const;

 private:
  struct Table;
  static const Result<Table>& built_in();

  std::shared_ptr<const Table> own_;
};

}  // namespace interlock::rules::shell
