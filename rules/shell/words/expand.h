// From words to arguments, as bash does it: braces, tilde, parameters and substitutions, splitting, globs.
// A field is `known` only if bash would give exactly that text.
#pragma once

#include "rules/shell/syntax/braces.h"
#include "rules/shell/words/scope.h"

namespace interlock::rules::shell {

// What expanding a word sets off. The walker provides it.
class ExpansionHandler {
 public:
  // Judges the command of a substitution, and says what it prints.
  virtual Stream substitute(const Piece& piece, const Scope& scope) = 0;
  virtual void assign(const std::string& name, const Fields& value, Scope& scope) = 0;
  virtual void opaque(std::string_view reason) = 0;

 protected:
  ~ExpansionHandler() = default;
};

// Short-lived: it refers to all that it is given. Expanding may change `scope`, as ${x:=1} does.
class Expander {
 public:
  Expander(Scope& scope, ExpansionHandler& handler, Budget& budget)
      : scope_(scope), handler_(handler), budget_(budget) {}

  Fields fields(const Word& word);
  // Without braces, splitting or globs: an assignment's value or a here-document.
  Field single(const Word& word);
  // For text that bash evaluates as arithmetic: forgets the variables that it may assign.
  void evaluate(const Field& expression);
  // Bash runs the substitution in a value such as 'a[$(x)]' when it uses that as a number or as a variable's name.
  void check_subscripts(std::string_view text);

 private:
  class Builder;

  void add(const Atoms& atoms, Builder& builder);
  void add_text(std::string_view text, bool first, bool last, Builder& builder);
  Field tilde(std::string_view user) const;
  Fields value_of(const Piece& piece);
  Fields parameter(const Piece& piece);
  std::optional<Fields> look_up(const std::string& name) const;

  Scope& scope_;
  ExpansionHandler& handler_;
  Budget& budget_;
};

}  // namespace interlock::rules::shell
