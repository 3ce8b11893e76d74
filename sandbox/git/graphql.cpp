#include "sandbox/git/graphql.h"

#include <map>

#include "base/text/text.h"

namespace interlock::sandbox::git {
namespace {

using Fields = std::vector<GraphQl::Field>;

constexpr int kMaxQueryDepth = 32;
// Fragments and variables can be used many times over.
constexpr size_t kMaxQuerySteps = 20'000;
constexpr size_t kMaxSubstitutedBytes = 256 << 10;
constexpr size_t kMaxSiblings = 500;

bool starts_name(char c) { return is_letter(c) || c == '_'; }

// 0 if no token that is understood starts there.
size_t size_of_token(std::string_view text) {
  if (text.starts_with("...")) return 3;
  if (contains("!$():=@[]{}", text[0])) return 1;
  if (text.starts_with(R"(""")")) return 0;
  size_t end = 1;
  if (text[0] == '"') {
    while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2U : 1U;
    return end < text.size() ? end + 1 : 0;
  }
  const bool is_number = is_digit(text[0]) || text[0] == '-';
  while (end < text.size() && (is_alnum(text[end]) || text[end] == '_' || (is_number && contains(".+-", text[end]))))
    ++end;
  return is_number || starts_name(text[0]) ? end : 0;
}

void merge_field(Fields& fields, GraphQl::Field more) {
  const auto same = std::ranges::find(fields, more.key, &GraphQl::Field::key);
  if (same == fields.end()) return fields.push_back(std::move(more));
  if (same->name != more.name || same->arguments != more.arguments) same->name.clear();
  for (GraphQl::Field& inner : more.fields) merge_field(same->fields, std::move(inner));
}

// After a fault every token is empty, which ends each loop.
class QueryReader {
 public:
  QueryReader(std::string_view text, Json variables) : variables_(std::move(variables)) {
    while (is_sound_ && !text.empty()) {
      const bool is_ignored = contains(" \t\r\n,", text[0]);
      const size_t size = is_ignored ? 1 : size_of_token(text);
      require(size > 0);
      if (!is_ignored) tokens_.push_back(text.substr(0, size));
      text.remove_prefix(size);
    }
  }

  std::optional<GraphQl> read() {
    std::vector<size_t> operations;
    while (!peek().empty()) {
      if (accept("fragment")) {
        const std::string_view name = take_name();
        require(fragments_.emplace(name, at_).second);
      } else {
        operations.push_back(at_);
      }
      skip_definition();
    }
    if (operations.size() != 1) return {};
    at_ = operations.front();
    GraphQl query{.is_mutation = accept("mutation")};
    if (query.is_mutation || accept("query")) read_operation_head();
    read_selection(query.fields, 0);
    return is_sound_ ? std::optional(std::move(query)) : std::nullopt;
  }

 private:
  void require(bool holds) { is_sound_ = is_sound_ && holds; }
  std::string_view peek() const { return is_sound_ && at_ < tokens_.size() ? tokens_[at_] : ""; }
  bool is_named() const { return !peek().empty() && starts_name(peek()[0]); }
  std::string_view take() {
    require(!peek().empty() && ++steps_ < kMaxQuerySteps);
    return is_sound_ ? tokens_[at_++] : "";
  }
  std::string_view take_name() {
    require(is_named());
    return take();
  }
  bool accept(std::string_view token) { return peek() == token && !take().empty(); }
  bool has_more_before(std::string_view end) { return !accept(end) && is_sound_; }

  // To the end of its selection. A brace within parentheses is a value's.
  void skip_definition() {
    for (int open = 0; is_sound_;) {
      const std::string_view token = take();
      if (token == "(" || token == "{") ++open;
      if (token == ")" || token == "}") require(--open >= 0);
      if (token == "}" && open == 0) return;
    }
  }

  void read_operation_head() {
    if (is_named()) take();
    if (!accept("(")) return;
    while (has_more_before(")")) {
      require(accept("$"));
      const std::string_view name = take_name();
      require(accept(":"));
      while (is_named() || peek() == "[" || peek() == "]" || peek() == "!") take();
      if (!accept("=")) continue;
      Json usual = read_value(0);
      if (variables_.find(name) == nullptr) variables_.set(name, std::move(usual));
    }
  }

  Json read_value(int depth) {
    require(depth < kMaxQueryDepth);
    if (accept("{")) return read_members("}", depth + 1);
    if (accept("[")) {
      Json::Array items;
      while (has_more_before("]")) items.push_back(read_value(depth + 1));
      return items;
    }
    if (accept("$")) {
      const Json& value = variables_[take_name()];
      substituted_ += value.dump().size();
      require(substituted_ <= kMaxSubstitutedBytes);
      return value;
    }
    if (is_named() && !is_one_of(peek(), "true false null")) return take();  // of an enumeration
    const std::string_view literal = take();
    substituted_ += literal.size();
    Result<Json> value = Json::parse(literal);
    require(value && substituted_ <= kMaxSubstitutedBytes);
    return std::move(value).value_or(Json());
  }

  Json read_members(std::string_view end, int depth) {
    Json members = Json::object();
    while (has_more_before(end)) {
      const std::string_view name = take_name();
      require(accept(":") && members.find(name) == nullptr);
      members.set(name, read_value(depth));
    }
    return members;
  }

  void skip_directives() {
    while (accept("@")) {
      take_name();
      if (accept("(")) read_members(")", 0);
    }
  }

  void read_selection(Fields& fields, int depth) {
    require(depth < kMaxQueryDepth && accept("{"));
    while (has_more_before("}")) {
      accept("...") ? read_fragment(fields, depth + 1) : merge_field(fields, read_field(depth + 1));
      require(fields.size() <= kMaxSiblings);
    }
  }

  GraphQl::Field read_field(int depth) {
    GraphQl::Field field{.key = std::string(take_name())};
    field.name = accept(":") ? take_name() : field.key;
    if (accept("(")) field.arguments = read_members(")", 0);
    skip_directives();
    if (peek() == "{") read_selection(field.fields, depth);
    return field;
  }

  void read_fragment(Fields& fields, int depth) {
    std::optional<size_t> after;
    if (is_named() && peek() != "on") {
      const auto defined = fragments_.find(take());
      skip_directives();
      if (defined == fragments_.end()) return require(false);
      after = std::exchange(at_, defined->second);
    }
    if (accept("on")) take_name();
    skip_directives();
    read_selection(fields, depth);
    at_ = after.value_or(at_);
  }

  Json variables_;
  std::vector<std::string_view> tokens_;
  std::map<std::string_view, size_t> fragments_;  // where each goes on after its name
  size_t at_ = 0;
  size_t steps_ = 0;
  size_t substituted_ = 0;
  bool is_sound_ = true;
};

}  // namespace

std::optional<GraphQl> GraphQl::read(const Json& request) {
  // A server would also take them as a string of JSON.
  const Json& variables = request["variables"];
  if (!variables.is_null() && !variables.is_object()) return {};
  return QueryReader(request["query"].string(), variables).read();
}

}  // namespace interlock::sandbox::git
