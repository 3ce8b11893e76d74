// A JSON file that belongs to someone else. It is changed by editing its text, so that their order, comments,
// indentation and line ends stay. Comments and a comma after the last item are accepted, as in editors' settings.
#pragma once

#include "base/json/json.h"
#include "base/text/text.h"

namespace interlock::setup {

// The keys that lead to a value; for an array, a position in decimal.
using JsonPath = Strings;

inline JsonPath child_path(JsonPath place, std::string key) {
  place.push_back(std::move(key));
  return place;
}

struct Node {
  enum class Kind { absent, object, array, string, literal };
  Kind kind = Kind::absent;
  std::string key;   // as in a JsonPath
  std::string text;  // a string's value, or a literal as it is written
  std::vector<Node> children;
  // Offsets in the file. `start` is that of the key, if there is one.
  size_t start = 0;
  size_t begin = 0;
  size_t end = 0;
  size_t comma = std::string::npos;

  explicit operator bool() const { return kind != Kind::absent; }
  const Node& operator[](std::string_view name) const;
};

class JsonText {
 public:
  // The text is one object, or blank. An error gives the line, and never quotes the text.
  static Result<JsonText> parse(std::string text);

  const std::string& text() const { return text_; }
  // Good until the next change.
  const Node& at(const JsonPath& place) const;

  // As the last item of an array, or with `key` of an object.
  Result<void> append(const JsonPath& container, std::string_view key, const Json& value);
  Result<void> prepend(const JsonPath& array, const Json& value);
  Result<void> replace(const JsonPath& place, const Json& value);
  Result<void> remove(const JsonPath& place);

 private:
  Result<void> adopt(std::string text);
  std::string_view newline() const;
  std::string indent_at(size_t offset) const;
  std::string indent_step() const;
  bool spans_lines(size_t from, size_t to) const;
  std::string laid_out(const Json& value, const std::string& indent) const;

  std::string text_;
  Node root_;
};

}  // namespace interlock::setup
