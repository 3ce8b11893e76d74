#include "rules/policy/regex.h"

#include <re2/re2.h>
#include <re2/set.h>

namespace interlock::rules {
namespace {

RE2::Options options_for(Regex::Scope scope) {
  RE2::Options options;
  options.set_log_errors(false);
  options.set_never_capture(true);
  options.set_dot_nl(scope == Regex::Scope::anywhere);
  return options;
}

}  // namespace

Result<Regex> Regex::compile(std::string_view pattern, Scope scope) {
  Regex regex;
  regex.scope_ = scope;
  regex.compiled_ = std::make_shared<const RE2>(re2::StringPiece(pattern.data(), pattern.size()), options_for(scope));
  if (!regex.compiled_->ok()) return invalid("not an RE2 pattern: {}", regex.compiled_->error());
  return regex;
}

bool Regex::matches(std::string_view text) const {
  const RE2::Anchor anchor = scope_ == Scope::whole ? RE2::ANCHOR_BOTH : RE2::UNANCHORED;
  return compiled_->Match(re2::StringPiece(text.data(), text.size()), 0, text.size(), anchor, nullptr, 0);
}

std::string Regex::quote(std::string_view text) { return RE2::QuoteMeta(re2::StringPiece(text.data(), text.size())); }

const std::string& Regex::pattern() const { return compiled_->pattern(); }

struct RegexSet::Compiled {
  RE2::Set set{options_for(Regex::Scope::anywhere), RE2::UNANCHORED};
};

RegexSet::RegexSet(const Strings& patterns) {
  if (patterns.empty()) return;
  auto compiled = std::make_shared<Compiled>();
  for (const std::string& pattern : patterns) {
    if (compiled->set.Add(pattern, nullptr) < 0) return;
  }
  if (compiled->set.Compile()) compiled_ = std::move(compiled);
}

std::optional<std::vector<int>> RegexSet::matching(std::string_view text) const {
  if (!compiled_) return {};
  std::vector<int> numbers;
  RE2::Set::ErrorInfo error{};
  compiled_->set.Match(re2::StringPiece(text.data(), text.size()), &numbers, &error);
  if (error.kind != RE2::Set::kNoError) return {};
  return numbers;
}

}  // namespace interlock::rules
