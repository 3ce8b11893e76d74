#include "setup/json_text.h"

#include <set>

namespace interlock::setup {
namespace {

constexpr size_t kNowhere = std::string::npos;
constexpr std::string_view kBlanks = " \t\r\n";

// Finds where each value is. What a string or a number means is left to the strict parser. No packaged parser will do
// for the whole: they refuse half a surrogate pair, which these files may hold, and tell no places of commas.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text), at_(text.size() - without_bom(text).size()) {}

  Result<bool> is_finished() {
    TRY(skip());
    return at_ == text_.size();
  }

  Result<Node> value(size_t depth) {
    TRY(skip());
    Node node{.start = at_, .begin = at_};
    if (next() == '{' || next() == '[') {
      if (depth == kMaxJsonDepth) return wrong("it is nested too deeply");
      TRY(read_items(node, depth));
    } else if (next() == '"') {
      node.kind = Node::Kind::string;
      TRY_SET(node.text, string());
    } else {
      node.kind = Node::Kind::literal;
      while (is_alnum(next()) || contains("+-.", next())) node.text += text_[at_++];
      if (!Json::parse(node.text)) return wrong("a value is missing, or is not JSON");
    }
    node.end = at_;
    return node;
  }

  Failure wrong(std::string_view what) const {
    return invalid("line {}: {}", std::ranges::count(text_.substr(0, at_), '\n') + 1, what);
  }

 private:
  char next() const { return at_ < text_.size() ? text_[at_] : '\0'; }

  Result<void> skip() {
    while (true) {
      at_ = std::min(text_.find_first_not_of(kBlanks, at_), text_.size());
      const std::string_view mark = text_.substr(at_, 2);
      if (mark != "//" && mark != "/*") return {};
      const size_t end = text_.find(mark == "//" ? "\n" : "*/", at_ + 2);
      if (end == kNowhere && mark == "/*") return wrong("a comment is not closed");
      at_ = mark == "/*" ? end + 2 : std::min(end, text_.size());
    }
  }

  Result<std::string> string() {
    const size_t begin = at_++;
    for (; next() != '"'; at_ += next() == '\\' ? 2 : 1) {
      if (static_cast<unsigned char>(next()) < ' ') return wrong("a string is not closed");
    }
    const std::string_view quoted = text_.substr(begin, ++at_ - begin);
    std::string inner(quoted.substr(1, quoted.size() - 2));
    if (!contains(inner, '\\')) return inner;
    if (const Result<Json> parsed = Json::parse(quoted)) return parsed->string();
    // Programs in JavaScript save half characters, and read them back.
    if (contains(lower(inner), "\\ud")) return inner;
    return wrong("a string has a bad escape; write a backslash twice");
  }

  Result<std::string> key() {
    if (next() != '"') return wrong("a name in double quotes, or }, is missing");
    TRY_SET(std::string name, string());
    TRY(skip());
    if (next() != ':') return wrong("a colon is missing");
    ++at_;
    return name;
  }

  Result<void> read_items(Node& node, size_t depth) {
    const bool is_object = text_[at_++] == '{';
    const char closing = is_object ? '}' : ']';
    node.kind = is_object ? Node::Kind::object : Node::Kind::array;
    std::set<std::string> seen;
    TRY(skip());
    while (next() != closing) {
      const size_t start = at_;
      TRY_SET(std::string name, is_object ? key() : Result<std::string>(std::to_string(node.children.size())));
      if (is_object && !seen.insert(name).second) return wrong("a name occurs twice in one object");
      TRY_SET(Node child, value(depth + 1));
      child.key = std::move(name);
      child.start = start;
      TRY(skip());
      if (next() != ',' && next() != closing) return wrong(fmt::format("a comma or {} is missing", closing));
      if (next() == ',') child.comma = at_++;
      node.children.push_back(std::move(child));
      TRY(skip());
    }
    ++at_;
    return {};
  }

  std::string_view text_;
  size_t at_;
};

}  // namespace

const Node& Node::operator[](std::string_view name) const {
  static const Node kAbsent;
  const auto found = std::ranges::find(children, name, &Node::key);
  return found == children.end() ? kAbsent : *found;
}

Result<JsonText> JsonText::parse(std::string text) {
  if (!is_utf8(text) || contains(text, '\0')) return invalid("it is not UTF-8; save it as that");
  JsonText document;
  if (Scanner(text).is_finished().value_or(false)) {
    const std::string_view end = contains(text, "\r\n") ? "\r\n" : "\n";
    text += fmt::format("{}{{}}{}", without_bom(text).empty() || text.ends_with('\n') ? "" : end, end);
  }
  TRY(document.adopt(std::move(text)));
  return document;
}

Result<void> JsonText::adopt(std::string text) {
  Scanner scanner(text);
  TRY_SET(Node root, scanner.value(0));
  TRY_SET(const bool is_finished, scanner.is_finished());
  if (!is_finished) return scanner.wrong("there is more after the end");
  if (root.kind != Node::Kind::object) return invalid("it is not a JSON object");
  root_ = std::move(root);
  text_ = std::move(text);
  return {};
}

const Node& JsonText::at(const JsonPath& place) const {
  const Node* node = &root_;
  for (const std::string& key : place) node = &(*node)[key];
  return *node;
}

std::string_view JsonText::newline() const { return contains(text_, "\r\n") ? "\r\n" : "\n"; }

bool JsonText::spans_lines(size_t from, size_t to) const { return text_.find('\n', from) < to; }

std::string JsonText::indent_at(size_t offset) const {
  const size_t line = text_.rfind('\n', offset) + 1;
  return text_.substr(line, text_.find_first_not_of(" \t", line) - line);
}

std::string JsonText::indent_step() const {
  const std::string first = root_.children.empty() ? "" : indent_at(root_.children.front().start);
  return first.empty() ? "  " : first;
}

std::string JsonText::laid_out(const Json& value, const std::string& indent) const {
  const std::string inner = indent + indent_step();
  Strings lines;
  for (const Json& item : value.items()) lines.push_back(inner + laid_out(item, inner));
  for (const Json::Member& member : value.members()) {
    lines.push_back(fmt::format("{}{}: {}", inner, Json(member.key).dump(), laid_out(member.value, inner)));
  }
  if (lines.empty()) return value.dump();
  const std::string_view marks = value.is_array() ? "[]" : "{}";
  return fmt::format("{1}{0}{2}{0}{3}{4}", newline(), marks[0], join(lines, fmt::format(",{}", newline())), indent,
                     marks[1]);
}

Result<void> JsonText::append(const JsonPath& container, std::string_view key, const Json& value) {
  const Node& node = at(container);
  const Node* last = node.children.empty() ? nullptr : &node.children.back();
  // After any comments, which stay with what they were written beside.
  const size_t where = text_.find_last_not_of(kBlanks, node.end - 2) + 1;
  const bool on_own_line =
      last != nullptr ? spans_lines(node.begin, node.end) : container.empty() || spans_lines(root_.begin, root_.end);
  const bool has_example = last != nullptr && spans_lines(node.begin, last->start);
  const std::string indent = has_example ? indent_at(last->start) : indent_at(node.begin) + indent_step();

  std::string item = on_own_line ? std::string(newline()) + indent : std::string(last != nullptr ? " " : "");
  if (node.kind == Node::Kind::object) item += Json(key).dump() + ": ";
  item += on_own_line ? laid_out(value, indent) : value.dump();
  if (last != nullptr && last->comma != kNowhere) item += ',';
  if (on_own_line && last == nullptr && !spans_lines(where, node.end)) {
    item += std::string(newline()) + indent_at(node.begin);
  }
  std::string text = text_;
  text.insert(where, item);
  if (last != nullptr && last->comma == kNowhere) text.insert(last->end, ",");
  return adopt(std::move(text));
}

Result<void> JsonText::prepend(const JsonPath& array, const Json& value) {
  const Node& node = at(array);
  if (node.children.empty()) return append(array, "", value);
  const size_t first = node.children.front().start;
  const std::string gap = spans_lines(node.begin, first) ? std::string(newline()) + indent_at(first) : " ";
  return adopt(std::string(text_).insert(first, value.dump() + "," + gap));
}

Result<void> JsonText::replace(const JsonPath& place, const Json& value) {
  const Node& node = at(place);
  return adopt(std::string(text_).replace(node.begin, node.end - node.begin, value.dump()));
}

Result<void> JsonText::remove(const JsonPath& place) {
  const Node& node = at(place);
  const Node& parent = at(JsonPath(place.begin(), place.end() - 1));
  const size_t position = &node - parent.children.data();
  std::string text = text_;
  if (node.comma != kNowhere) text.erase(node.comma, 1);

  size_t from = text.find_last_not_of(kBlanks, node.start - 1) + 1;
  size_t to = node.end;
  const size_t following = text.find_first_not_of(" \t", to);
  const bool is_all = from == parent.begin + 1 && contains("]}", text[text.find_first_not_of(kBlanks, to)]);
  if (is_all) {
    to = text.find_first_not_of(kBlanks, to);
  } else if (!contains("\r\n", text[following]) && (position == 0 || spans_lines(from, node.start))) {
    // What follows on this line must not move up into a comment.
    from = node.start;
    to = following;
  }
  text.erase(from, to - from);
  if (node.comma == kNowhere && position > 0) text.erase(parent.children[position - 1].comma, 1);
  return adopt(std::move(text));
}

}  // namespace interlock::setup
