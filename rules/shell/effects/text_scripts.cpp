#include "rules/shell/effects/text_scripts.h"

namespace interlock::rules::shell {
namespace {

constexpr size_t kMaxEffects = 64;

// Each take_ function removes what it reads from the front of `text`.
std::string_view take(std::string_view& text, size_t count) {
  const std::string_view taken = text.substr(0, count);
  text.remove_prefix(taken.size());
  return taken;
}

char take_char(std::string_view& text) { return text.empty() ? '\0' : take(text, 1)[0]; }
void skip(std::string_view& text, std::string_view characters) { take(text, text.find_first_not_of(characters)); }

// After the "[" of a regular expression's bracket.
void skip_bracket(std::string_view& text) {
  if (text.starts_with('^')) take(text, 1);
  if (text.starts_with(']')) take(text, 1);
  while (!text.empty() && !text.starts_with(']')) {
    if (take_char(text) != '[' || text.empty() || !contains(":.=", text[0])) continue;
    take(text, text.find(std::string{text[0], ']'}, 1));
    take(text, 2);
  }
  take(text, 1);
}

// Up to and past `delimiter`. Nothing if there is none.
std::optional<std::string_view> take_delimited(std::string_view& text, char delimiter, bool regex) {
  const std::string_view whole = text;
  while (!text.empty()) {
    const char c = take_char(text);
    if (c == delimiter) return whole.substr(0, whole.size() - text.size() - 1);
    if (c == '\\') take(text, 1);
    if (c == '[' && regex) skip_bracket(text);
  }
  return {};
}

Field named(std::string_view text, const Field& script) {
  const bool known = script.known() || text.find_first_of("$`") == text.npos;
  return known ? Field{std::string(text)} : Field::unknown(std::string(text));
}

// A shell expansion among sed's addresses is taken for a line number.
void skip_expansion(std::string_view& text) {
  if (text.starts_with('{') || text.starts_with('(')) {
    take(text, text.find(text[0] == '{' ? '}' : ')'));
    skip(text, "})");
  }
  while (!text.empty() && (is_word_character(text[0]))) take(text, 1);
}

// The letter of the next command, or NUL.
char take_sed_command(std::string_view& text, bool expansions) {
  for (;;) {
    skip(text, " \t\n;,~+!IM0123456789");
    const char c = take_char(text);
    if (c == '$') {
      if (expansions) skip_expansion(text);
    } else if (c == '/' || c == '\\') {
      if (!take_delimited(text, c == '/' ? c : take_char(text), true)) return '?';
    } else {
      return c;
    }
  }
}

ScriptEffects bounded(ScriptEffects effects) {
  if (effects.reads.size() + effects.writes.size() + effects.commands.size() <= kMaxEffects) return effects;
  return {{Field::unknown("many files")}, {Field::unknown("many files")}, {}, true, effects.environment};
}

// The file or command after an awk redirect or "system(": known if it is one plain string.
Field awk_target(std::string_view text, const Field& script) {
  skip(text, " \t>(");
  if (take_char(text) == '"') {
    const std::string_view value = take_delimited(text, '"', false).value_or("\\");
    skip(text, " \t");
    if (!contains(value, '\\') && (text.empty() || contains(";})\n>", text[0]))) return named(value, script);
  }
  return Field::unknown("a name that awk works out");
}

// `words` are those of one statement, in lower case. A question may hold these words in a string.
bool erases(const Strings& words) {
  if (words.empty() || is_among(words.front(), "select show explain insert update comment grant revoke")) return false;
  if (words.front() == "delete") return !includes(words, "where");
  const auto drops = [](const std::string& verb, const std::string& kind) {
    return verb == "drop" && is_among(kind, "database schema table tables owned keyspace");
  };
  return (includes(words, "truncate") && words.front() != "create") ||
         std::ranges::adjacent_find(words, drops) != words.end();
}

}  // namespace

ScriptEffects sed_effects(const Field& script) {
  ScriptEffects effects;
  std::string_view text = script.text;
  const auto rest_of_line = [&] { return named(trim(take(text, text.find('\n'))), script); };
  size_t commands = 0;
  for (char command = 0; (command = take_sed_command(text, !script.known())) != '\0'; ++commands) {
    if (command == 's' || command == 'y') {
      const char delimiter = take_char(text);
      effects.runs_code |= !take_delimited(text, delimiter, command == 's') || !take_delimited(text, delimiter, false);
      effects.runs_code |= contains(take(text, text.find_first_not_of("gpiImMe0123456789 \t")), 'e');
    } else if (command == 'w' || command == 'W') {
      effects.writes.push_back(rest_of_line());
    } else if (command == 'r' || command == 'R') {
      effects.reads.push_back(rest_of_line());
    } else if (command == 'e') {
      effects.runs_code = true;
      effects.commands.push_back(rest_of_line());
    } else if (command == '#') {
      rest_of_line();
    } else if (contains("aic", command)) {
      take_delimited(text, '\n', false);
    } else if (contains(":btTv", command)) {
      skip(text, " \t");
      take(text, text.find_first_of("; \t\n"));
    } else if (!contains("{}=dDFgGhHlnNpPqQxz", command)) {
      effects.runs_code = true;
    }
  }
  effects.runs_code |= commands == 0 && !script.known();
  return bounded(std::move(effects));
}

ScriptEffects awk_effects(const Field& script) {
  ScriptEffects effects;
  // Telling a division from a pattern takes a full parser, so "system(" counts even where it seems to be quoted.
  effects.runs_code =
      (!script.known() && script.fixed == 0) || contains_any(script.text, {"/inet", "system(", "system ("});
  std::string_view text = script.text;
  char previous = ';';    // the last character that was not a blank
  bool printing = false;  // within a print statement, where ">" outside parentheses redirects
  bool getting = false;   // likewise getline and "<"
  int depth = 0;
  while (!text.empty() && effects.reads.size() + effects.writes.size() + effects.commands.size() <= kMaxEffects) {
    const std::string_view word = take(text, std::ranges::find_if_not(text, is_word_character) - text.begin());
    const char c = word.empty() ? take_char(text) : 'a';
    if (c == ' ' || c == '\t' || (c == '\n' && contains(",&|", previous))) continue;
    if (c == '\\') {
      take(text, 1);
      continue;
    }
    if (word == "print" || word == "printf") {
      printing = true;
      depth = 0;
    }
    if (word == "getline") getting = true;
    if (word == "ENVIRON") effects.environment = true;
    if (word == "ARGV") effects.reads.push_back(Field::unknown("a name that awk works out"));
    if (word == "system") {
      effects.runs_code = true;
      if (const Field command = awk_target(text, script); command.known()) effects.commands.push_back(command);
    }
    if (c == '#') take(text, text.find('\n'));
    if (c == '"' || (c == '/' && contains("(,{};!~&|=?:\n", previous)))
      effects.runs_code |= !take_delimited(text, c, c == '/');
    if (c == '(' || c == ')') depth += c == '(' ? 1 : -1;
    if (c == '>' && printing && depth == 0 && previous != '>') effects.writes.push_back(awk_target(text, script));
    if (c == '<' && getting) effects.reads.push_back(awk_target(text, script));
    if (c == '@' || (c == '|' && previous != '|' && !text.starts_with('|'))) effects.runs_code = true;
    if (contains(";{}\n", c)) printing = getting = false;
    previous = c;
  }
  return bounded(std::move(effects));
}

QueryEffects query_effects(const Field& query) {
  constexpr std::string_view kQuestions = "select show explain describe desc with values table use pragma";
  constexpr std::string_view kListings =
      R"(\d* \l* \x \conninfo .tables .schema .indexes .mode .header* .dump .databases)";
  QueryEffects effects{!query.known(), !query.known()};
  for (const std::string& statement : tokens(lower(query.text), ";")) {
    const Strings words = tokens(statement, " \t\r\n(),");
    if (!words.empty() && !is_among(words.front(), kQuestions) && !is_among(words.front(), kListings))
      effects.changes = true;
    effects.erases |= erases(words);
    for (const std::string& word : words) {
      effects.changes |= is_among(word, "insert update delete merge drop alter create truncate into");
      effects.runs_code |=
          !is_among(word, kListings) && is_among(word, R"(*\* .* system source attach load_* *file edit)");
    }
  }
  return effects;
}

}  // namespace interlock::rules::shell
