#include "adapters/hooks/mirror.h"

#include "rules/shell/syntax/syntax.h"

namespace interlock::hooks {
namespace {

namespace shell = rules::shell;

// Of bash and zsh. A program may have such a name, if it was quoted.
constexpr std::string_view kKeywords =
    "case coproc do done elif else end esac fi for foreach function if in nocorrect repeat select then time until "
    "while";

// None of these ends a word, or opens anything that a later character would have to close.
bool is_inert(char c) { return is_alnum(c) || contains("_-+./:,@%=*?~", c); }

std::string literal_text(const shell::Word& word) {
  std::string text;
  for (const shell::Piece& piece : word.pieces)
    text += piece.kind == shell::Piece::Kind::text ? piece.text : piece.source;
  return text;
}

std::string as_written(const shell::Piece& piece) {
  if (piece.kind == shell::Piece::Kind::text) {
    return !piece.quoted && std::ranges::all_of(piece.text, is_inert) ? piece.text : plainly_quoted(piece.text);
  }
  const bool is_variable = piece.kind == shell::Piece::Kind::parameter && shell::is_name(piece.text) &&
                           piece.operation.empty() && piece.index.empty();
  if (!is_variable) return plainly_quoted(piece.source);
  const std::string variable = contains(piece.source, '{') ? fmt::format("${{{}}}", piece.text) : "$" + piece.text;
  return piece.quoted ? fmt::format("\"{}\"", variable) : variable;
}

std::string as_written(const shell::Word& word) {
  std::string text;
  for (const shell::Piece& piece : word.pieces) {
    if (piece.kind != shell::Piece::Kind::text || !piece.text.empty()) text += as_written(piece);
  }
  return text.empty() ? "''" : text;
}

// Empty if it names no file.
std::string_view operator_of(const shell::Redirect& redirect) {
  using enum shell::Redirect::Kind;
  if (redirect.kind == read) return "<";
  if (redirect.kind != write && redirect.kind != read_write) return "";
  return redirect.appends ? ">>" : ">";
}

class Mirror {
 public:
  explicit Mirror(Detail detail) : detail_(detail) {}

  void add(const shell::Command& command) {
    const std::string text = detail_ == Detail::words ? words_of(command) : all_of(command);
    // $'…' may have given control characters, which a shell on a terminal would take for keys.
    if (!text.empty()) commands.push_back(printable(text));
    for (const shell::Assignment& assignment : command.assignments) {
      add(assignment.index);
      add(assignment.values);
    }
    add(command.words);
    for (const shell::Redirect& redirect : command.redirects) {
      if (redirect.target) add(*redirect.target);
    }
    for (const shell::Command& child : command.children) add(child);
  }

  Strings commands;

 private:
  void add(const std::vector<shell::Word>& words) {
    for (const shell::Word& word : words) add(word);
  }

  void add(const shell::Word& word) {
    for (const shell::Piece& piece : word.pieces) {
      add(piece.index);
      add(piece.operand);
      for (const shell::Command& command : piece.body) add(command);
    }
  }

  static bool has_program(const shell::Command& command) {
    return command.kind == shell::Command::Kind::simple && !command.words.empty();
  }

  static std::string words_of(const shell::Command& command) {
    if (!has_program(command)) return "";
    Strings words;
    for (const shell::Word& word : command.words) words.push_back(plainly_quoted(literal_text(word)));
    // Codex reads neither a quoted program nor one of the shell's declarations.
    const bool is_read = !words[0].starts_with('\'') && !is_one_of(words[0], kKeywords) &&
                         !shell::is_declaration(words[0]) && !is_one_of(words[0], "unset unsetenv");
    return is_read ? join(words, " ") : "";
  }

  static std::string all_of(const shell::Command& command) {
    Strings words;
    if (has_program(command)) {
      for (const shell::Assignment& assignment : command.assignments) {
        if (!assignment.array && assignment.values.size() == 1 && shell::is_name(assignment.name))
          words.push_back(assignment.name + "=" + as_written(assignment.values[0]));
      }
      const size_t program = words.size();
      for (const shell::Word& word : command.words) words.push_back(as_written(word));
      if (is_one_of(words[program], kKeywords)) words[program] = fmt::format("'{}'", words[program]);
    }
    for (const shell::Redirect& redirect : command.redirects) {
      if (operator_of(redirect).empty()) continue;
      if (words.empty()) words.emplace_back("true");
      words.push_back(fmt::format("{} {}", operator_of(redirect), as_written(*redirect.target)));
    }
    return join(words, " ");
  }

  Detail detail_;
};

}  // namespace

Result<Strings> mirrored_commands(std::string_view line, Detail detail) {
  const shell::Script script = shell::parse(line);
  if (!script.error.empty()) {
    return invalid(
        "this line is not understood ({}), so the user's own rules cannot be applied to it; mend it, or put it "
        "in a script",
        script.error);
  }
  Mirror mirror(detail);
  mirror.add(script.root);
  return std::move(mirror.commands);
}

std::string plainly_quoted(std::string_view text) {
  if (!contains(text, '\'')) return shell_quote(text);
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string_view(R"('"'"')") : std::string_view(&c, 1);
  return quoted + "'";
}

}  // namespace interlock::hooks
