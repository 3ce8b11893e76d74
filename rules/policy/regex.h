#pragma once

#include <memory>

#include "base/result.h"
#include "base/text/text.h"

namespace re2 {
class RE2;
}

namespace interlock::rules {

// An RE2 pattern, which takes time linear in the text. Cheap to copy, and safe to share between threads.
class Regex {
 public:
  // `whole` must match all of a text, and its "." stops at a line's end: that suits a rule that allows.
  // `anywhere` may match any part, and its "." matches a line's end too.
  enum class Scope { whole, anywhere };

  static Result<Regex> compile(std::string_view pattern, Scope scope);
  // A pattern that matches just this text.
  static std::string quote(std::string_view text);
  bool matches(std::string_view text) const;
  const std::string& pattern() const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
  Scope scope_ = Scope::anywhere;
};

// Many patterns of the scope `anywhere`, matched in one pass.
class RegexSet {
 public:
  RegexSet() = default;
  explicit RegexSet(const Strings& patterns);
  // The numbers of those that match. Nothing if that cannot be told, as when they are too large together.
  std::optional<std::vector<int>> matching(std::string_view text) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace interlock::rules
