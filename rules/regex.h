#pragma once

#include <memory>
#include <string_view>

#include "base/result.h"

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
  bool matches(std::string_view text) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
  Scope scope_ = Scope::anywhere;
};

}  // namespace interlock::rules
