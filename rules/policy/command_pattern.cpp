#include "rules/policy/command_pattern.h"

#include "base/text/path.h"
#include "rules/shell/walk/understand.h"

namespace interlock::rules {
namespace {

bool is_option(std::string_view token) { return token.size() > 1 && token[0] == '-'; }

Result<Strings> tokens_of(std::string_view text) {
  Strings tokens;
  char quote = 0;
  bool in_token = false;
  for (const char c : text) {
    if (quote == 0 && contains("|&;<>`\n", c)) {
      return invalid("\"command\" names one program and its words; give each part of a line its own entry");
    }
    const bool divides = quote == 0 && is_space(c);
    if (!divides && !in_token) tokens.emplace_back();
    in_token = !divides;
    if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else if (!divides) {
      tokens.back() += c;
    }
  }
  if (quote != 0) return invalid("a quote in the command is not closed");
  if (tokens.empty() || tokens[0].empty() || is_option(tokens[0])) return invalid("a command starts with its program");
  return tokens;
}

bool has_option(const Part& part, const std::string& option) {
  if (includes(part.options, option)) return true;
  const auto has_letter = [&](char letter) { return includes(part.options, std::string{'-', letter}); };
  return !option.starts_with("--") && std::ranges::all_of(option.substr(1), has_letter);
}

}  // namespace

Result<CommandPattern> CommandPattern::parse(std::string_view text, const shell::Programs& programs) {
  TRY_SET(Strings tokens, tokens_of(trim(text)));
  CommandPattern pattern;
  pattern.program_ = tokens[0];
  // Lines are judged with their wrappers removed, so "python3 -m pytest" must come to mean pytest inside python3.
  const Part inner = shell::understand(text, programs, example_places()).back();
  const auto start = std::ranges::find_if(tokens, [&](const std::string& token) {
    return token == inner.program || (token.starts_with('/') && file_name(token) == inner.program);
  });
  if (start != tokens.end()) {
    tokens.erase(tokens.begin(), start);
    pattern.program_ = inner.program;
    pattern.wrappers_ = inner.wrappers;
  }
  const auto first_option = std::find_if(tokens.begin() + 1, tokens.end(), is_option);
  for (std::string& word : programs.canonical_words(file_name(pattern.program_), {tokens.begin() + 1, first_option})) {
    pattern.words_.push_back({std::move(word)});
  }
  for (auto token = first_option; token != tokens.end(); ++token) {
    const size_t equals = token->find('=');
    if (!is_option(*token)) {
      pattern.words_.push_back({*token, is_option(*(token - 1))});
      continue;
    }
    pattern.options_.push_back(token->substr(0, equals));
    if (equals != token->npos) pattern.words_.push_back({token->substr(equals + 1), true});
  }
  return pattern;
}

CommandPattern::Match CommandPattern::match_arguments(const Part& part) const {
  const auto has_wrapper = [&](const std::string& wrapper) { return includes(part.wrappers, wrapper); };
  if (!std::ranges::all_of(wrappers_, has_wrapper) ||
      !std::ranges::all_of(options_, [&](const std::string& option) { return has_option(part, option); })) {
    return Match::no;
  }
  auto next = part.words.begin();
  for (const Word& word : words_) {
    const auto is_it = [&](const std::string& text) { return matches_wildcard(word.text, text); };
    if (word.may_be_value && std::ranges::any_of(part.values, is_it)) continue;
    if (next == part.words.end()) return Match::no;
    // A variable may also stand for several words, or for none.
    if (!next->known && word.text != "*") return Match::perhaps;
    if (!is_it((next++)->text)) return Match::no;
  }
  return Match::yes;
}

CommandPattern::Match CommandPattern::may_be(const Part& part) const {
  const auto is_program = [&](std::string_view path) { return matches_wildcard(file_name(program_), file_name(path)); };
  if (!part.program.empty() && is_program(part.program)) return match_arguments(part);
  const auto runs_it = [&](const FileUse& use) { return use.action == FileUse::Action::run && is_program(use.path); };
  const bool is_bare = words_.empty() && options_.empty() && wrappers_.empty();
  return is_bare && (std::ranges::any_of(part.wrappers, is_program) || std::ranges::any_of(part.files, runs_it))
             ? Match::yes
             : Match::no;
}

bool CommandPattern::is(const Part& part) const {
  const bool same_place = contains(program_, '/') == contains(part.program, '/') && !contains(part.program, "..");
  return !part.altered && !part.program.empty() && (same_place || program_ == part.program) &&
         matches_wildcard(program_, part.program) && match_arguments(part) == Match::yes;
}

}  // namespace interlock::rules
