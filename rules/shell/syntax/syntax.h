// A bash line as a tree. Quoting is already removed; nothing is expanded.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace interlock::rules::shell {

struct Command;
struct Piece;

struct Word {
  std::vector<Piece> pieces;
};

struct Piece {
  enum class Kind {
    text,
    parameter,   // $x, ${x:-y}
    command,     // $( ), ` `
    arithmetic,  // $(( )), and a subscript
    process,     // <( ), >( )
  };
  Kind kind = Kind::text;
  bool quoted = false;
  std::string text;           // the characters, a parameter's name, or a process's "<" or ">"
  std::string source;         // an expansion as it was written, shortened
  std::string operation;      // a parameter's: ":-", "%%", "/"; "length" for ${#x} and "indirect" for ${!x}
  std::vector<Word> index;    // a parameter's subscript, if it has one
  Word operand;               // what follows the operation, or the arithmetic
  std::vector<Command> body;  // the one command of a substitution
};

struct Assignment {
  std::string name;
  bool append = false;
  bool array = false;        // x=(a b)
  std::vector<Word> index;   // x[i]=a
  std::vector<Word> values;  // one, unless `array`
};

struct Redirect {
  enum class Kind { read, write, read_write, copy_input, copy_output, here_document, here_string };
  Kind kind = Kind::read;
  std::string descriptor;  // "2" or "{name}", if one was written
  // Shared because a here-document's text is filled in once its line has ended.
  std::shared_ptr<Word> target;
  bool appends = false;
};

struct Command {
  enum class Kind {
    simple,
    sequence,    // children in turn; also { }
    chain,       // children joined by && and ||
    pipeline,    // two or more children
    subshell,    // one child
    background,  // one child; also coproc
    negation,    // one child
    branch,      // condition, body, condition, body..., and perhaps an else
    repeat,      // while and until: condition, body. for ((;;)): the same, with its arithmetic as the condition
    each,        // for and select: `name`, `words`, one child
    choice,      // case: `words` holds the subject and the patterns, children the arms
    test,        // [[ `words` ]]
    arithmetic,  // (( `words` ))
    function,    // `name`, one child
  };
  Kind kind = Kind::sequence;
  bool after_failure = false;  // in a chain, it follows ||
  std::string name;            // also the keyword of a `repeat`
  // Those before the program, then the arrays among a declaration's arguments.
  std::vector<Assignment> assignments;
  std::vector<Word> words;
  std::vector<Redirect> redirects;
  std::vector<Command> children;
};

struct Script {
  Command root;       // all that parsed, up to any error
  std::string error;  // empty if the whole text parsed
  size_t nodes = 0;
  bool is_past_limit = false;  // bash would have read on
};

// Takes time linear in the text, and keeps within limits.h.
Script parse(std::string_view text);

// The word's characters, if it is nothing but unquoted text; else empty.
std::string_view bare_text(const Word& word);
// Whether the program is export or one of its kin, whose arguments are assignments.
bool is_declaration(std::string_view program);
// Whether a variable may have this name.
bool is_name(std::string_view text);

}  // namespace interlock::rules::shell
