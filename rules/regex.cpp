#include "rules/regex.h"

#include <re2/re2.h>

namespace interlock::rules {

Result<Regex> Regex::compile(std::string_view pattern, Scope scope) {
  RE2::Options options;
  options.set_log_errors(false);
  options.set_never_capture(true);
  options.set_dot_nl(scope == Scope::anywhere);
  Regex regex;
  regex.scope_ = scope;
  regex.compiled_ = std::make_shared<const RE2>(re2::StringPiece(pattern.data(), pattern.size()), options);
  if (!regex.compiled_->ok()) return invalid("not an RE2 pattern: {}", regex.compiled_->error());
  return regex;
}

bool Regex::matches(std::string_view text) const {
  const RE2::Anchor anchor = scope_ == Scope::whole ? RE2::ANCHOR_BOTH : RE2::UNANCHORED;
  return compiled_->Match(re2::StringPiece(text.data(), text.size()), 0, text.size(), anchor, nullptr, 0);
}

}  // namespace interlock::rules
