#pragma once

#include "rules/shell/syntax/limits.h"
#include "rules/shell/syntax/syntax.h"

namespace interlock::rules::shell {

// A stretch of a word: some text, or one of its expansions.
struct Atom {
  std::string text;
  bool quoted = false;
  const Piece* expansion = nullptr;
};

using Atoms = std::vector<Atom>;

// The word as it stands. The atoms point into it.
Atoms atoms_of(const Word& word);
// The words that a{b,c} and {1..3} stand for, in bash's order. Too many of them exhaust the budget.
std::vector<Atoms> expand_braces(const Word& word, Budget& budget);

}  // namespace interlock::rules::shell
