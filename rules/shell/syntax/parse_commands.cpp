#include <utility>

#include "rules/shell/syntax/parser.h"
#include "rules/text.h"

namespace interlock::rules::shell {
namespace {

using Kind = Command::Kind;

Command around(Kind kind, Command child) {
  Command result{.kind = kind};
  result.children.push_back(std::move(child));
  return result;
}

Command unwrap_single(Command command) {
  if (command.children.size() != 1) return command;
  return std::move(command.children.front());
}

}  // namespace

bool is_declaration(std::string_view program) { return is_among(program, "export declare typeset local readonly"); }

Script parse(std::string_view text) {
  if (text.size() > kMaxLineBytes) return {.error = "it is longer than 1 MiB", .is_past_limit = true};
  Parser::Progress progress;
  Command root = Parser(text.substr(0, text.find('\0')), progress).script();
  if (contains(text, '\0')) progress.error = "it holds a NUL byte";
  return {std::move(root), std::move(progress.error), progress.nodes, progress.is_past_limit};
}

Command Parser::script() {
  Command result = list();
  if (peek() != '\0') fail_here();
  return result;
}

bool Parser::sees_end_of_list() {
  if (peek() == '\0' || peek() == ')' || sees(";;") || sees(";&")) return true;
  const auto closers = {"then", "elif", "else", "fi", "do", "done", "esac", "}"};
  return std::ranges::any_of(closers, [&](std::string_view closer) { return sees_keyword(closer); });
}

Command Parser::list() {
  const Level level(*this);
  Command result;
  for (skip_lines(); !sees_end_of_list(); skip_lines()) {
    Command next = chain();
    const bool background = take("&");
    result.children.push_back(background ? around(Kind::background, std::move(next)) : std::move(next));
    if (!background && !sees_end_of_list() && peek() != '\n' && !take(";")) fail_here();
  }
  return unwrap_single(std::move(result));
}

Command Parser::body(std::string_view closing) {
  skip_lines();
  if (sees_end_of_list()) fail_here();
  Command result = list();
  if (!closing.empty()) expect(closing);
  return result;
}

Command Parser::chain() {
  Command result = around(Kind::chain, pipeline());
  while (sees("&&") || sees("||")) {
    const bool after_failure = take("||");
    if (!after_failure) take("&&");
    skip_lines();
    result.children.push_back(pipeline());
    result.children.back().after_failure = after_failure;
  }
  return unwrap_single(std::move(result));
}

Command Parser::pipeline() {
  bool negated = false;
  bool prefixed = false;
  for (;; prefixed = true, skip_blanks()) {
    const size_t start = at_;
    if (take_keyword("!")) {
      negated = !negated;
      continue;
    }
    if (!take_keyword("time")) break;
    skip_blanks();
    if (take_keyword("-p")) skip_blanks();
    // Other options are for the program of that name, which is what a POSIX shell runs.
    if (!take_keyword("--") && peek() == '-') {
      at_ = start;
      break;
    }
  }
  if (prefixed && (peek() == '\0' || peek() == '\n' || peek() == ';')) return {};
  Command result = around(Kind::pipeline, command());
  while (!sees("||") && (take("|&") || take("|"))) {
    skip_lines();
    result.children.push_back(command());
  }
  result = unwrap_single(std::move(result));
  return negated ? around(Kind::negation, std::move(result)) : std::move(result);
}

Command Parser::command() {
  count_node();
  if (sees_end_of_list()) fail_here();
  if (take_keyword("coproc")) return coprocess();
  if (take_keyword("function")) {
    const Word name = required_word();
    skip_blanks();
    const size_t start = at_;
    if (take("(")) skip_blanks();
    if (!take(")")) at_ = start;
    return function(bare_text(name));
  }
  std::optional<Command> result = compound();
  return result ? std::move(*result) : simple();
}

std::optional<Command> Parser::compound() {
  Command result;
  if (sees_arithmetic()) {
    result.kind = Kind::arithmetic;
    result.words.push_back(arithmetic());
  } else if (take("(")) {
    result = around(Kind::subshell, body(")"));
  } else if (take_keyword("{")) {
    result = around(Kind::sequence, body("}"));
  } else if (take_keyword("if")) {
    result = branch();
  } else if (take_keyword("while")) {
    result = repeat("while");
  } else if (take_keyword("until")) {
    result = repeat("until");
  } else if (take_keyword("for")) {
    result = each();
  } else if (take_keyword("select")) {
    // The choice may be any of the words, or none.
    result = each();
    result.words.emplace_back().pieces.push_back({.kind = Piece::Kind::parameter, .text = "REPLY", .source = "$REPLY"});
  } else if (take_keyword("case")) {
    result = choice();
  } else if (take_keyword("[[")) {
    result = test();
  } else {
    return {};
  }
  for (skip_blanks(); redirect(result);) skip_blanks();
  return result;
}

Command Parser::simple() {
  Command result{.kind = Kind::simple};
  for (;; skip_blanks()) {
    if (redirect(result)) continue;
    if (!sees_word()) break;
    if (result.words.empty() || is_declaration(bare_text(result.words.front()))) {
      if (std::optional<Assignment> found = assignment(!result.words.empty())) {
        if (!result.words.empty()) add_text(result.words.emplace_back(), found->name, false);
        result.assignments.push_back(std::move(*found));
        continue;
      }
    }
    result.words.push_back(word());
  }
  const bool only_words = result.assignments.empty() && result.redirects.empty();
  if (only_words && result.words.empty()) fail_here();
  if (only_words && result.words.size() == 1 && take("(")) {
    skip_blanks();
    expect(")");
    return function(bare_text(result.words.front()));
  }
  return result;
}

std::optional<Assignment> Parser::assignment(bool arrays_only) {
  const size_t start = at_;
  Assignment result{.name = take_name()};
  const bool indexed = !result.name.empty() && !arrays_only && take("[");
  if (indexed) result.index.push_back(enclosed('[', ']', true));
  result.append = take("+=");
  if (result.name.empty() || !(result.append || take("=")) || (arrays_only && peek() != '(')) {
    // Going back over a subscript would parse nested ones again and again.
    if (indexed) fail("a program's name holds a subscript");
    at_ = start;
    return {};
  }
  count_node();
  result.array = take("(");
  if (!result.array) {
    result.values.push_back(word());
    return result;
  }
  for (skip_lines(); sees_word(); skip_lines()) result.values.push_back(word());
  expect(")");
  if (sees_word()) fail_here();
  return result;
}

Command Parser::branch() {
  Command result{.kind = Kind::branch};
  do {
    result.children.push_back(body("then"));
    result.children.push_back(body(""));
  } while (take_keyword("elif"));
  if (take_keyword("else")) result.children.push_back(body(""));
  expect("fi");
  return result;
}

Command Parser::repeat(std::string_view keyword) {
  Command result = around(Kind::repeat, body("do"));
  result.name = keyword;
  result.children.push_back(body("done"));
  return result;
}

Command Parser::each() {
  skip_blanks();
  Command result{.kind = Kind::each};
  if (sees("((")) {
    Command header{.kind = Kind::arithmetic};
    header.words.push_back(arithmetic());
    result = around(Kind::repeat, std::move(header));
    result.name = "for";
  } else {
    result.name = bare_text(required_word());
    if (!is_name(result.name)) fail("a loop names no variable");
    skip_lines();
    if (take_keyword("in")) {
      for (skip_blanks(); sees_word(); skip_blanks()) result.words.push_back(word());
    } else {
      result.words.emplace_back().pieces.push_back(
          {.kind = Piece::Kind::parameter, .quoted = true, .text = "@", .source = "$@"});
    }
  }
  result.children.push_back(loop_body());
  return result;
}

Command Parser::loop_body() {
  skip_blanks();
  take(";");
  skip_lines();
  if (take_keyword("{")) return body("}");
  expect("do");
  return body("done");
}

Command Parser::choice() {
  Command result{.kind = Kind::choice};
  result.words.push_back(required_word());
  skip_lines();
  expect("in");
  for (skip_lines(); peek() != '\0' && !sees_keyword("esac"); skip_lines()) {
    take("(");
    do {
      result.words.push_back(required_word());
      skip_blanks();
    } while (take("|"));
    expect(")");
    result.children.push_back(list());
    if (!take(";;&") && !take(";;") && !take(";&")) break;
  }
  expect("esac");
  return result;
}

Command Parser::test() {
  Command result{.kind = Kind::test};
  for (skip_lines(); peek() != '\0' && !sees_keyword("]]"); skip_lines()) {
    if (!result.words.empty() && bare_text(result.words.back()) == "=~") {
      result.words.push_back(pattern_word());
    } else if (sees_word()) {
      result.words.push_back(word());
    } else if (!take("&&") && !take("||") && !take("(") && !take(")") && !take("<") && !take(">")) {
      fail_here();
    }
  }
  expect("]]");
  return result;
}

Command Parser::function(std::string_view name) {
  skip_lines();
  std::optional<Command> definition = compound();
  if (name.empty() || !definition) fail("a function lacks a plain name or a body");
  Command result = around(Kind::function, definition ? std::move(*definition) : Command());
  result.name = name;
  return result;
}

Command Parser::coprocess() {
  skip_blanks();
  std::optional<Command> inside = compound();
  if (!inside) {
    // A name comes only before a compound command.
    const size_t start = at_;
    if (!take_name().empty() && ends_word(peek())) {
      skip_blanks();
      inside = compound();
    }
    if (!inside) at_ = start;
  }
  // Its input is a pipe from the shell.
  Command piped = around(Kind::pipeline, Command());
  piped.children.push_back(inside ? std::move(*inside) : simple());
  return around(Kind::background, std::move(piped));
}

}  // namespace interlock::rules::shell
