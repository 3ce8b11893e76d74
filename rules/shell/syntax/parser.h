// The parser behind parse(): its cursor and words in parse_words.cpp, its grammar in parse_commands.cpp.
// The first error moves the cursor to the end, so every rule returns what it has and nothing needs to unwind.
#pragma once

#include <optional>

#include "rules/shell/syntax/limits.h"
#include "rules/shell/syntax/syntax.h"

namespace interlock::rules::shell {

class Parser {
 public:
  // Shared with the parsers of backquoted commands and here-documents.
  struct Progress {
    std::string error;
    size_t depth = 0;
    size_t nodes = 0;
    size_t scanned = 0;  // bytes looked at more than once
    bool is_past_limit = false;
  };

  Parser(std::string_view text, Progress& progress) : text_(text), progress_(progress) {}

  Command script();

 private:
  // One level of nesting, for as long as it lives.
  class Level {
   public:
    explicit Level(Parser& parser);
    ~Level() { --progress_.depth; }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;

   private:
    Progress& progress_;
  };

  struct HereDocument {
    std::string delimiter;
    bool quoted = false;
    bool strip_tabs = false;
    std::shared_ptr<Word> text;
  };

  // The cursor. All but raw() step over line continuations, which bash removes even inside an operator.
  char peek();  // NUL at the end
  char raw() const { return at_ < text_.size() ? text_[at_] : '\0'; }
  std::optional<size_t> end_of(std::string_view token) const;
  bool sees(std::string_view token) const { return end_of(token).has_value(); }
  bool take(std::string_view token);
  bool sees_keyword(std::string_view keyword) const;
  bool take_keyword(std::string_view keyword);
  void expect(std::string_view token);
  std::string take_name();
  void skip_blanks();
  void skip_lines();
  void fail(std::string_view message);
  void fail_here();
  void reach_limit(std::string_view message);
  void count_node();
  void count_scan(size_t bytes);

  // Words.
  bool sees_word();
  Word word();
  Word required_word();
  Word pattern_word();
  Word enclosed(char open, char close, bool quoted);
  void add_text(Word& word, std::string_view text, bool quoted);
  void unquoted_piece(Word& word);
  void single_quoted(Word& word);
  void ansi_quoted(Word& word);
  void expanding_text(Word& word, char close);
  void dollar(Word& word, bool quoted);
  void braced_parameter(Piece& piece);
  void backquoted(Word& word, bool quoted, bool in_double_quotes);
  void substitution(Piece& piece);
  bool sees_arithmetic();
  Word arithmetic();
  void add_expansion(Word& word, Piece piece, size_t start);

  // Redirects and assignments.
  bool redirect(Command& command);
  void read_here_documents();
  std::string here_text(const HereDocument& document);
  std::optional<Assignment> assignment(bool arrays_only);

  // Commands.
  Command list();
  Command body(std::string_view closing);
  bool sees_end_of_list();
  Command chain();
  Command pipeline();
  Command command();
  std::optional<Command> compound();
  Command simple();
  Command branch();
  Command repeat(std::string_view keyword);
  Command each();
  Command loop_body();
  Command choice();
  Command test();
  Command function(std::string_view name);
  Command coprocess();

  std::string_view text_;
  Progress& progress_;
  size_t at_ = 0;
  size_t substitutions_ = 0;  // how many $( ) are open
  std::vector<HereDocument> pending_;
};

constexpr bool ends_word(char c) {
  return c == '\0' || std::string_view(" \t\n|&;()<>").find(c) != std::string_view::npos;
}

// The value of $'TEXT', in a UTF-8 locale. As in bash, a NUL ends it.
std::string decode_escapes(std::string_view text);

}  // namespace interlock::rules::shell
