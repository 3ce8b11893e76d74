// A TOML file that a person wrote, as a tree that remembers where each thing stood. Every error that comes from it
// starts with FILE:LINE:COLUMN. toml++ does the parsing, inside document.cpp alone.
#pragma once

#include <memory>

#include "base/json/json.h"
#include "base/text/text.h"

namespace interlock::rules {

constexpr size_t kMaxDocumentBytes = 4 << 20;

// The text as it is parsed, however it was saved.
Result<std::string> decode_document(std::string_view bytes, std::string_view file);

class Node {
 public:
  static Result<Node> parse(std::string_view bytes, std::string_view file);

  bool is_table() const { return type_ == Type::table; }
  bool is_list() const { return type_ == Type::list; }
  // This node's key in its table.
  const std::string& key() const { return key_; }
  // A table's entries or a list's items, in the file's order.
  const std::vector<Node>& children() const { return children_; }
  const Node* find(std::string_view key) const;

  // Fails unless this is a table with none but these keys, and then names the nearest valid one.
  Result<void> allow_keys(const std::vector<std::string_view>& keys) const;

  Result<std::string> string() const;
  // The position of this string in `choices`, whatever its case.
  Result<size_t> choice(const std::vector<std::string_view>& choices) const;
  // A list's items; any other value counts as a list of one.
  std::vector<const Node*> items() const;
  // Those under `key`; none if this table lacks it.
  std::vector<const Node*> items(std::string_view key) const;
  Result<Strings> strings() const;
  // Dates and times become strings.
  Json json() const;

  // Each sets `target` if this table has `key`, and leaves it alone if not.
  Result<void> read(std::string_view key, std::string& target) const;
  Result<void> read(std::string_view key, Strings& target) const;
  Result<void> read(std::string_view key, bool& target) const;
  Result<void> read(std::string_view key, int& target, int min, int max) const;
  template <typename Enum>
  Result<void> read_choice(std::string_view key, const std::vector<std::string_view>& choices, Enum& target) const {
    if (const Node* node = find(key)) {
      TRY_SET(const size_t chosen, node->choice(choices));
      target = static_cast<Enum>(chosen);
    }
    return {};
  }
  // Calls `add` with each string under `key`, and gives its error the string's place.
  Result<void> each_string(std::string_view key, const std::function<Result<void>(std::string_view)>& add) const;

  // Takes on `later`. Tables join. Lists add up, as do single values whose key is among the words of `lists`; of two
  // tables in them with one "name", the later stays. Any other value is replaced.
  void merge(const Node& later, std::string_view lists);

  std::string place() const;  // FILE:LINE:COLUMN
  Failure error(std::string_view message) const;

 private:
  friend class NodeBuilder;
  enum class Type { value, list, table };
  struct Position {
    uint32_t line = 1;
    uint32_t column = 1;
    auto operator<=>(const Position&) const = default;
  };

  Failure error_at(Position position, std::string_view message) const;

  Type type_ = Type::value;
  std::string key_;  // a list's items share the list's
  Json value_;
  std::vector<Node> children_;
  std::shared_ptr<const std::string> file_;
  Position position_;
  Position key_position_;
};

}  // namespace interlock::rules
