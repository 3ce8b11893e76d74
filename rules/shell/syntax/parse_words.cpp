#include <utility>

#include "rules/shell/syntax/parser.h"
#include "rules/text.h"

namespace interlock::rules::shell {
namespace {

constexpr size_t kMaxSourceBytes = 80;
constexpr std::string_view kContinuation = "\\\n";
constexpr std::string_view kSpecialParameters = "@*#?-$!";

size_t past_continuations(std::string_view text, size_t at) {
  while (at + 1 < text.size() && text[at] == '\\' && text[at + 1] == '\n') at += kContinuation.size();
  return at;
}

}  // namespace

std::string_view bare_text(const Word& word) {
  if (word.pieces.size() != 1) return {};
  const Piece& piece = word.pieces.front();
  return piece.kind == Piece::Kind::text && !piece.quoted ? piece.text : std::string_view();
}

bool is_name(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_word_character);
}

Parser::Level::Level(Parser& parser) : progress_(parser.progress_) {
  if (++progress_.depth > kMaxSyntaxDepth) parser.reach_limit("it is nested too deeply");
}

char Parser::peek() {
  if (!progress_.error.empty()) at_ = text_.size();
  at_ = past_continuations(text_, at_);
  return raw();
}

std::optional<size_t> Parser::end_of(std::string_view token) const {
  size_t at = at_;
  for (const char c : token) {
    at = past_continuations(text_, at);
    if (at >= text_.size() || text_[at] != c) return {};
    ++at;
  }
  return at;
}

bool Parser::take(std::string_view token) {
  peek();
  const std::optional<size_t> end = end_of(token);
  if (end) at_ = *end;
  return end.has_value();
}

bool Parser::sees_keyword(std::string_view keyword) const {
  const std::optional<size_t> end = end_of(keyword);
  if (!end) return false;
  const size_t next = past_continuations(text_, *end);
  return next == text_.size() || ends_word(text_[next]);
}

bool Parser::take_keyword(std::string_view keyword) { return sees_keyword(keyword) && take(keyword); }

void Parser::expect(std::string_view token) {
  if (is_letter(token[0]) ? take_keyword(token) : take(token)) return;
  fail("\"" + std::string(token) + "\" is missing");
}

std::string Parser::take_name() {
  std::string name;
  if (is_digit(peek())) return name;
  while (is_word_character(peek())) name += text_[at_++];
  return name;
}

void Parser::skip_blanks() {
  while (peek() == ' ' || peek() == '\t') ++at_;
  if (peek() == '#') at_ = std::min(text_.find('\n', at_), text_.size());
}

void Parser::skip_lines() {
  for (skip_blanks(); take("\n"); skip_blanks()) read_here_documents();
}

void Parser::fail(std::string_view message) {
  if (progress_.error.empty()) progress_.error = message;
  at_ = text_.size();
}

void Parser::reach_limit(std::string_view message) {
  progress_.is_past_limit = true;
  fail(message);
}

// Quotes no more than an operator, since a word may be a secret.
void Parser::fail_here() {
  const char c = peek();
  if (c == '\0' || c == '\n') return fail("it ends too soon");
  const std::string what = ends_word(c) ? std::string{'"', c, '"'} : "word";
  fail("unexpected " + what + " at byte " + std::to_string(at_ + 1));
}

void Parser::count_node() {
  if (++progress_.nodes > kMaxSyntaxNodes) reach_limit("it has too many words");
}

void Parser::count_scan(size_t bytes) {
  progress_.scanned += bytes;
  if (progress_.scanned > 8 * kMaxLineBytes) reach_limit("it is too intricate");
}

bool Parser::sees_word() { return !ends_word(peek()) || sees("<(") || sees(">("); }

Word Parser::word() {
  Word result;
  while (sees_word()) {
    const char c = peek();
    if (contains("?*+@!", c) && sees(std::string{c, '('})) {
      // An extended glob. Its inside may hold spaces and bars.
      take(std::string{c, '('});
      add_text(result, std::string{c, '('}, false);
      append(result.pieces, enclosed('(', ')', false).pieces);
      add_text(result, ")", false);
    } else {
      unquoted_piece(result);
    }
  }
  return result;
}

Word Parser::required_word() {
  skip_blanks();
  if (!sees_word()) fail_here();
  return word();
}

// The right side of =~, where parentheses and bars belong to the word.
Word Parser::pattern_word() {
  Word result;
  while (sees_word() || peek() == '(' || peek() == '|') {
    if (take("(")) {
      append(result.pieces, enclosed('(', ')', false).pieces);
    } else {
      unquoted_piece(result);
    }
  }
  return result;
}

// Up to and past the `close` that matches. `quoted` is for arithmetic and for ${x:-...} inside double quotes: single
// quotes there hide a `close`, but substitutions between them still run.
Word Parser::enclosed(char open, char close, bool quoted) {
  const Level level(*this);
  Word result;
  for (size_t depth = 0; peek() != '\0' && (peek() != close || depth > 0);) {
    if (peek() == open) ++depth;
    if (peek() == close) --depth;
    if (quoted && take("'")) {
      add_text(result, "'", true);
      const size_t end = text_.find('\'', at_);
      if (end == text_.npos) break;
      Parser(text_.substr(at_, end - at_), progress_).expanding_text(result, '\0');
      at_ = end + 1;
      add_text(result, "'", true);
    } else if (quoted && (sees("<(") || sees(">("))) {
      add_text(result, text_.substr(at_++, 1), true);
    } else if (quoted && take("$'")) {
      // Bash may read the value again, as if it had been written here.
      Word value;
      ansi_quoted(value);
      const std::string text = value.pieces.empty() ? "" : value.pieces.front().text;
      if (text.find_first_of("$`'\"\\}") != std::string::npos)
        fail("quotes are nested in a way that shells read differently");
      add_text(result, text, true);
    } else if (quoted && peek() == '$') {
      dollar(result, true);
    } else {
      unquoted_piece(result);
    }
  }
  expect(std::string_view(&close, 1));
  return result;
}

void Parser::add_text(Word& word, std::string_view text, bool quoted) {
  if (word.pieces.empty() || word.pieces.back().kind != Piece::Kind::text || word.pieces.back().quoted != quoted) {
    count_node();
    word.pieces.emplace_back().quoted = quoted;
  }
  word.pieces.back().text += text;
}

void Parser::add_expansion(Word& word, Piece piece, size_t start) {
  piece.source = shorten(text_.substr(start, at_ - start), kMaxSourceBytes);
  word.pieces.push_back(std::move(piece));
  count_node();
}

void Parser::unquoted_piece(Word& word) {
  const char c = peek();
  const size_t start = at_;
  if (c == '\0') return;
  if (c == '`') return backquoted(word, false, false);
  if (c == '$') {
    if (take("$'")) return ansi_quoted(word);
    if (take("$\"")) return expanding_text(word, '"');
    return dollar(word, false);
  }
  if ((c == '<' && take("<(")) || (c == '>' && take(">("))) {
    Piece piece{.kind = Piece::Kind::process, .text = std::string(1, c)};
    substitution(piece);
    return add_expansion(word, std::move(piece), start);
  }
  ++at_;
  if (c == '\'') return single_quoted(word);
  if (c == '"') return expanding_text(word, '"');
  if (c == '\\' && raw() != '\0') return add_text(word, text_.substr(at_++, 1), true);
  add_text(word, text_.substr(start, 1), c == '\\');
}

void Parser::single_quoted(Word& word) {
  const size_t end = text_.find('\'', at_);
  if (end == text_.npos) return fail("a quote is not closed");
  const size_t start = std::exchange(at_, end + 1);
  add_text(word, text_.substr(start, end - start), true);
}

void Parser::ansi_quoted(Word& word) {
  size_t end = at_;
  while (end < text_.size() && text_[end] != '\'') end += text_[end] == '\\' ? 2 : 1;
  if (end >= text_.size()) return fail("a quote is not closed");
  const size_t start = std::exchange(at_, end + 1);
  add_text(word, decode_escapes(text_.substr(start, end - start)), true);
}

// The inside of double quotes, or with a NUL for `close` the whole of a here-document.
void Parser::expanding_text(Word& word, char close) {
  if (peek() == close) add_text(word, "", true);
  for (char c = peek(); c != close && c != '\0'; c = peek()) {
    if (c == '$') {
      dollar(word, true);
    } else if (c == '`') {
      backquoted(word, true, close == '"');
    } else {
      const char next = at_ + 1 < text_.size() ? text_[at_ + 1] : '\0';
      if (c == '\\' && next != '\0' && (contains("$`\\", next) || next == close)) ++at_;
      add_text(word, text_.substr(at_++, 1), true);
    }
  }
  if (close != '\0' && !take("\"")) fail("a quote is not closed");
}

void Parser::dollar(Word& word, bool quoted) {
  const size_t start = at_++;
  Piece piece{.kind = Piece::Kind::parameter, .quoted = quoted};
  const char c = peek();
  if (sees_arithmetic()) {
    piece.kind = Piece::Kind::arithmetic;
    piece.operand = arithmetic();
  } else if (take("[")) {
    piece.kind = Piece::Kind::arithmetic;
    piece.operand = enclosed('[', ']', true);
  } else if (take("(")) {
    piece.kind = Piece::Kind::command;
    substitution(piece);
  } else if (take("{")) {
    braced_parameter(piece);
  } else if (is_digit(c) || contains(kSpecialParameters, c)) {
    piece.text = text_.substr(at_++, 1);
  } else {
    piece.text = take_name();
    if (piece.text.empty()) return add_text(word, "$", quoted);
  }
  add_expansion(word, std::move(piece), start);
}

void Parser::braced_parameter(Piece& piece) {
  if (!sees("#}") && take("#")) piece.operation = "length";
  if (!sees("!}") && take("!")) piece.operation = "indirect";
  piece.text = take_name();
  if (piece.text.empty()) {
    while (is_digit(peek())) piece.text += text_[at_++];
  }
  if (piece.text.empty() && contains(kSpecialParameters, peek())) piece.text = text_.substr(at_++, 1);
  // Newer versions of bash run ${ command; }, and zsh runs ${(e)x}.
  if (piece.text.empty()) return fail("a ${ } names no variable");
  if (take("[")) piece.index.push_back(enclosed('[', ']', true));
  for (const std::string_view operation :
       {":-", ":=", ":?", ":+", "##", "%%", "//", "@P", "-", "=", "?", "+", "#", "%", "/", ":", "^", ",", "@", "*"}) {
    if (!take(operation)) continue;
    piece.operation = piece.operation.empty() || operation == "@P" ? operation : "indirect";
    piece.operand = enclosed('\0', '}', piece.quoted || operation == ":");
    return;
  }
  expect("}");
}

void Parser::backquoted(Word& word, bool quoted, bool in_double_quotes) {
  const Level level(*this);
  const size_t start = at_;
  take("`");
  std::string inside;
  while (peek() != '`' && peek() != '\0') {
    const char c = text_[at_++];
    const bool escapes = c == '\\' && (contains("$`\\", raw()) || (in_double_quotes && raw() == '"'));
    inside += escapes ? text_[at_++] : c;
  }
  const bool closed = take("`");
  count_scan(inside.size());
  Piece piece{.kind = Piece::Kind::command, .quoted = quoted};
  piece.body.push_back(Parser(inside, progress_).script());
  if (!closed) fail("a backquote is not closed");
  add_expansion(word, std::move(piece), start);
}

void Parser::substitution(Piece& piece) {
  // A line break inside does not start the here-documents of the command outside.
  std::vector<HereDocument> outer = std::exchange(pending_, {});
  ++substitutions_;
  piece.body.push_back(list());
  --substitutions_;
  expect(")");
  if (!pending_.empty()) fail("a here-document outlasts its substitution");
  pending_ = std::move(outer);
}

// "((" opens arithmetic only if its match is "))"; otherwise it is two subshells.
bool Parser::sees_arithmetic() {
  const std::optional<size_t> start = end_of("((");
  if (!start) return false;
  size_t at = *start;
  for (size_t depth = 1; at < text_.size() && depth > 0; ++at) {
    const char c = text_[at];
    if (c == '(') ++depth;
    if (c == ')') --depth;
    if (c == '\\') ++at;
    if (!contains("'\"`", c)) continue;
    for (++at; at < text_.size() && text_[at] != c;) at += c != '\'' && text_[at] == '\\' ? 2 : 1;
  }
  count_scan(at - *start);
  at = past_continuations(text_, at);
  return at < text_.size() && text_[at] == ')';
}

Word Parser::arithmetic() {
  take("((");
  Word result = enclosed('(', ')', true);
  expect(")");
  return result;
}

// Its text is read at the next line break, by read_here_documents().
bool Parser::redirect(Command& command) {
  static constexpr std::pair<std::string_view, Redirect::Kind> kOperators[] = {
      {"<<<", Redirect::Kind::here_string},  {"<<-", Redirect::Kind::here_document},
      {"<<", Redirect::Kind::here_document}, {"<>", Redirect::Kind::read_write},
      {"<&", Redirect::Kind::copy_input},    {">&", Redirect::Kind::copy_output},
      {">>", Redirect::Kind::write},         {">|", Redirect::Kind::write},
      {"&>>", Redirect::Kind::write},        {"&>", Redirect::Kind::write},
      {"<", Redirect::Kind::read},           {">", Redirect::Kind::write}};
  const size_t start = at_;
  std::string descriptor;
  while (is_digit(peek())) descriptor += text_[at_++];
  if (descriptor.empty() && take("{")) {
    descriptor = "{" + take_name() + "}";
    if (descriptor == "{}" || !take("}")) at_ = start;
  }
  const bool opens = peek() == '<' || peek() == '>' || (descriptor.empty() && sees("&>"));
  if (!opens || sees_word()) {
    at_ = start;
    return false;
  }
  const auto& [token, kind] = *std::ranges::find_if(kOperators, [&](const auto& entry) { return sees(entry.first); });
  take(token);
  const auto target = std::make_shared<Word>(required_word());
  if (!progress_.error.empty() && target->pieces.empty()) return true;
  command.redirects.push_back({kind, std::move(descriptor), target, token.ends_with(">>")});
  if (kind != Redirect::Kind::here_document) return true;

  HereDocument document{.strip_tabs = token == "<<-", .text = target};
  for (const Piece& piece : std::exchange(target->pieces, {})) {
    if (piece.kind != Piece::Kind::text) fail("a here-document's delimiter holds an expansion");
    document.delimiter += piece.text;
    document.quoted |= piece.quoted;
  }
  pending_.push_back(std::move(document));
  return true;
}

void Parser::read_here_documents() {
  for (const HereDocument& document : std::exchange(pending_, {})) {
    const Level level(*this);
    const std::string text = here_text(document);
    count_scan(text.size());
    if (document.quoted) {
      add_text(*document.text, text, true);
    } else {
      Parser(text, progress_).expanding_text(*document.text, '\0');
    }
  }
}

// Like bash, accepts a document that the end of the text cuts short.
std::string Parser::here_text(const HereDocument& document) {
  std::string text;
  while (raw() != '\0') {
    std::string line;
    while ((document.quoted ? raw() : peek()) != '\0' && raw() != '\n') {
      if (!document.quoted && raw() == '\\' && at_ + 1 < text_.size()) line += text_[at_++];
      line += text_[at_++];
    }
    if (raw() == '\n') ++at_;
    if (line == document.delimiter) break;
    if (document.strip_tabs) line.erase(0, line.find_first_not_of('\t'));
    if (line == document.delimiter) break;
    // Inside $( ), some versions of bash end the document at such a line and run the rest of it.
    if (substitutions_ > 0 && line.starts_with(document.delimiter) && contains(line, ')')) {
      fail("shells disagree on where a here-document ends");
    }
    (text += line) += '\n';
  }
  return text;
}

}  // namespace interlock::rules::shell
