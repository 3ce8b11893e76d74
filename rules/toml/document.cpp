#include "rules/toml/document.h"

#include <toml++/toml.h>

#include <cmath>
#include <sstream>

#include "base/text/decode.h"

namespace interlock::rules {
namespace {

constexpr size_t kMaxKeyParts = 32;
// Each takes some hundred bytes of memory, however short it is.
constexpr size_t kMaxDocumentValues = 250'000;

// Where the string or comment that starts at `start` ends.
size_t skip_quoted(std::string_view text, size_t start) {
  const char mark = text[start];
  if (mark == '#') return std::min(text.find('\n', start), text.size());
  const std::string_view triple = mark == '"' ? R"(""")" : "'''";
  const bool multiline = text.substr(start).starts_with(triple);
  const std::string_view close = triple.substr(0, multiline ? 3 : 1);
  size_t i = start + close.size();
  while (i < text.size() && !text.substr(i).starts_with(close)) i += mark == '"' && text[i] == '\\' ? 2 : 1;
  i += close.size();
  while (multiline && i < text.size() && text[i] == mark) ++i;
  return i;
}

// toml++ recurses once for each part of a dotted key, and overflows the stack on a long one.
Result<void> check_bounds(std::string_view text, std::string_view file) {
  const auto line_at = [&](size_t at) { return std::ranges::count(text.substr(0, at), '\n') + 1; };
  size_t dots = 0;
  size_t values = 0;
  for (size_t i = 0; i < text.size();) {
    if (contains("\"'#", text[i])) {
      i = skip_quoted(text, i);
      continue;
    }
    if (contains("\n=,", text[i])) dots = 0;
    if (contains("=,.[", text[i]) && ++values > kMaxDocumentValues) {
      return invalid("{}:{}:1: the file has more than {} values; shorten its lists with wildcards", file, line_at(i),
                     kMaxDocumentValues);
    }
    if (text[i++] == '.' && ++dots == kMaxKeyParts) {
      return invalid("{}:{}:1: a key has more than {} dotted parts", file, line_at(i), kMaxKeyParts);
    }
  }
  return {};
}

// For what an editor, a web page or a chat leaves in a file, which the parser's own message does not explain.
std::string_view likely_fix(std::string_view text, size_t line_number) {
  if (!is_utf8(text)) return "; save the file as UTF-8";
  const std::vector<std::string_view> lines = split(text, '\n');
  if (line_number == 0 || line_number > lines.size()) return "";
  const std::string_view line = trim(lines[line_number - 1]);
  if (line.starts_with("```")) return "; remove the ``` lines, which are Markdown";
  if (contains(line, "\u00a0")) return "; replace the no-break space with an ordinary one";
  if (contains(line, "\u201c") || contains(line, "\u2018")) return "; replace the curly quotes with straight ones";
  if (contains(line, '\\')) return "; put text with backslashes, such as a pattern, in single quotes";
  return "";
}

Json scalar(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* flag = node.as_boolean()) return flag->get();
  if (const auto* whole = node.as_integer()) return whole->get();
  if (const auto* real = node.as_floating_point()) {
    return std::isfinite(real->get()) ? Json(Json::Decimal{fmt::format("{}", real->get())}) : Json();
  }
  std::ostringstream out;
  if (const auto* date = node.as_date()) out << date->get();
  if (const auto* time = node.as_time()) out << time->get();
  if (const auto* moment = node.as_date_time()) out << moment->get();
  return out.str();
}

}  // namespace

class NodeBuilder {
 public:
  explicit NodeBuilder(std::string_view file) : file_(std::make_shared<const std::string>(file)) {}

  Result<Node> build(const toml::node& source, std::string_view key, size_t depth) const {
    Node node;
    node.file_ = file_;
    node.key_ = key;
    node.position_ = position(source.source());
    if (depth > kMaxKeyParts) return node.error(fmt::format("values are nested more than {} deep", kMaxKeyParts));
    if (const toml::table* table = source.as_table()) {
      node.type_ = Node::Type::table;
      for (const auto& [name, value] : *table) {
        TRY_SET(Node child, build(value, name.str(), depth + 1));
        child.key_position_ = position(name.source());
        node.children_.push_back(std::move(child));
      }
      std::ranges::stable_sort(node.children_, {}, &Node::key_position_);
    } else if (const toml::array* list = source.as_array()) {
      node.type_ = Node::Type::list;
      for (const toml::node& item : *list) {
        TRY_SET(node.children_.emplace_back(), build(item, key, depth + 1));
      }
    } else {
      node.value_ = scalar(source);
    }
    return node;
  }

 private:
  static Node::Position position(const toml::source_region& region) {
    return {std::max(region.begin.line, 1U), std::max(region.begin.column, 1U)};
  }

  std::shared_ptr<const std::string> file_;
};

Result<std::string> decode_document(std::string_view bytes, std::string_view file) {
  if (bytes.size() > kMaxDocumentBytes) return invalid("{}:1:1: the file is over {} bytes", file, kMaxDocumentBytes);
  return decode_text(bytes, file);
}

Result<Node> Node::parse(std::string_view bytes, std::string_view file) {
  TRY_SET(const std::string text, decode_document(bytes, file));
  TRY(check_bounds(text, file));
  try {
    return NodeBuilder(file).build(toml::parse(text), "", 0);
  } catch (const toml::parse_error& problem) {
    const toml::source_position& at = problem.source().begin;
    const std::string_view fix = likely_fix(text, at.line);
    return invalid("{}:{}:{}: {}{}", file, at.line, at.column, printable(problem.description()), fix);
  }
}

const Node* Node::find(std::string_view key) const {
  const auto found = std::ranges::find(children_, key, &Node::key_);
  return is_table() && found != children_.end() ? &*found : nullptr;
}

Result<void> Node::allow_keys(const std::vector<std::string_view>& keys) const {
  if (!is_table()) return error(fmt::format("\"{}\" must be a table, with keys such as \"{}\"", key_, keys.front()));
  for (const Node& child : children_) {
    if (includes(keys, child.key_)) continue;
    return error_at(child.key_position_, fmt::format("unknown key \"{}\"; the nearest valid key is \"{}\"",
                                                     shorten(child.key_, 64), nearest(child.key_, keys)));
  }
  return {};
}

Result<std::string> Node::string() const {
  if (!value_.is_string()) return error(fmt::format("\"{}\" must be a string, in quotes", key_));
  return value_.string();
}

Result<size_t> Node::choice(const std::vector<std::string_view>& choices) const {
  const auto found = std::ranges::find(choices, lower(trim(value_.string())));
  if (found != choices.end()) return static_cast<size_t>(found - choices.begin());
  return error(fmt::format("\"{}\" must be one of \"{}\"", key_, join({choices.begin(), choices.end()}, "\", \"")));
}

std::vector<const Node*> Node::items() const {
  if (!is_list()) return {this};
  std::vector<const Node*> result;
  result.reserve(children_.size());
  for (const Node& child : children_) result.push_back(&child);
  return result;
}

std::vector<const Node*> Node::items(std::string_view key) const {
  const Node* list = find(key);
  return list != nullptr ? list->items() : std::vector<const Node*>();
}

Result<void> Node::each_string(std::string_view key, const std::function<Result<void>(std::string_view)>& add) const {
  for (const Node* item : items(key)) {
    TRY_SET(const std::string text, item->string());
    if (const Result<void> added = add(text); !added) return item->error(added.error().message);
  }
  return {};
}

Result<Strings> Node::strings() const {
  Strings result;
  for (const Node* item : items()) {
    TRY_SET(result.emplace_back(), item->string());
  }
  return result;
}

Json Node::json() const {
  if (is_list()) return json_array(children_, [](const Node& child) { return child.json(); });
  if (!is_table()) return value_;
  Json::Members members;
  members.reserve(children_.size());
  for (const Node& child : children_) members.push_back({child.key_, child.json()});
  return *Json::from_members(std::move(members));  // TOML has no duplicate keys either
}

Result<void> Node::read(std::string_view key, std::string& target) const {
  if (const Node* node = find(key)) {
    TRY_SET(target, node->string());
  }
  return {};
}

Result<void> Node::read(std::string_view key, Strings& target) const {
  if (const Node* node = find(key)) {
    TRY_SET(target, node->strings());
  }
  return {};
}

Result<void> Node::read(std::string_view key, bool& target) const {
  const Node* node = find(key);
  if (node == nullptr) return {};
  if (!node->value_.is_bool()) return node->error(fmt::format("\"{}\" must be true or false, without quotes", key));
  target = node->value_.boolean();
  return {};
}

Result<void> Node::read(std::string_view key, int& target, int min, int max) const {
  const Node* node = find(key);
  if (node == nullptr) return {};
  const Json& value = node->value_;
  if (!value.is_integer() || value.integer() < min || value.integer() > max)
    return node->error(fmt::format("\"{}\" must be a whole number from {} to {}, without quotes", key, min, max));
  target = static_cast<int>(value.integer());
  return {};
}

void Node::merge(const Node& later, std::string_view lists) {
  if (is_table() && later.is_table()) {
    for (const Node& child : later.children_) {
      const auto own = std::ranges::find(children_, child.key_, &Node::key_);
      own == children_.end() ? children_.push_back(child) : own->merge(child, lists);
    }
    return;
  }
  if (!is_list() && !later.is_list() && (key_.empty() || !is_one_of(key_, lists))) {
    *this = later;
    return;
  }
  const auto name_in = [](const Node* item) {
    return item->find("name") != nullptr ? item->find("name")->json() : Json();
  };
  const std::vector<const Node*> added = later.items();
  std::vector<Node> all;
  for (const Node* item : items()) {
    const Json name = name_in(item);
    if (name.is_null() || std::ranges::count(added, name, name_in) == 0) all.push_back(*item);
  }
  for (const Node* item : added) all.push_back(*item);
  type_ = Type::list;
  value_ = {};
  children_ = std::move(all);
}

std::string Node::place() const { return fmt::format("{}:{}:{}", *file_, position_.line, position_.column); }

Failure Node::error(std::string_view message) const { return error_at(position_, message); }

Failure Node::error_at(Position position, std::string_view message) const {
  return invalid("{}:{}:{}: {}", *file_, position.line, position.column, printable(message));
}

}  // namespace interlock::rules
