// A strict JSON value. Boost.JSON does the parsing, inside json_parse.cpp alone: its own value type rounds large
// numbers, accepts duplicate keys, and is slow to compile in every file.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <variant>
#include <vector>

#include "base/result.h"

namespace interlock {

constexpr size_t kMaxJsonDepth = 64;

class Json {
 public:
  struct Member;
  struct Given;
  using Array = std::vector<Json>;
  using Members = std::vector<Member>;  // sorted by key, without duplicates
  // A number that is no int64, as it was written, so that what is judged and recorded is what was sent.
  struct Decimal {
    std::string text;
    bool operator==(const Decimal&) const = default;
  };

  Json();  // null
  Json(bool value);
  Json(int64_t value);
  template <std::integral T>
  Json(T value) : Json(static_cast<int64_t>(value)) {}
  Json(double) = delete;
  Json(Decimal value);
  Json(std::string value);
  Json(std::string_view value);
  Json(const char* value);
  Json(Array value);
  Json(const std::vector<std::string>& strings);
  Json(const Json&);
  Json(Json&&) noexcept;
  Json& operator=(const Json&);
  Json& operator=(Json&&) noexcept;
  ~Json();

  static Json object(std::initializer_list<Given> members = {});
  // Fails if a key occurs twice.
  static Result<Json> from_members(Members members);
  // Refuses duplicate keys, invalid UTF-8, half a surrogate pair and deep nesting, and passes over a byte-order mark.
  // An error never quotes the input.
  static Result<Json> parse(std::string_view text, size_t max_depth = kMaxJsonDepth);

  bool is_null() const { return std::holds_alternative<std::monostate>(value_); }
  bool is_bool() const { return std::holds_alternative<bool>(value_); }
  bool is_integer() const { return std::holds_alternative<int64_t>(value_); }
  bool is_number() const { return is_integer() || std::holds_alternative<Decimal>(value_); }
  bool is_string() const { return std::holds_alternative<std::string>(value_); }
  bool is_array() const { return std::holds_alternative<Array>(value_); }
  bool is_object() const { return std::holds_alternative<Members>(value_); }

  // A value of another type gives false, 0 or nothing. That suits data of our own; check a stranger's with Fields.
  bool boolean() const;
  int64_t integer() const;
  const std::string& string() const;
  std::vector<std::string> strings() const;
  const Array& items() const;
  const Members& members() const;
  const Json* find(std::string_view key) const;
  const Json& operator[](std::string_view key) const;  // null if absent

  // These turn a value of another type into an empty object or array first.
  Json& set(std::string_view key, Json value);
  Json& push(Json value);
  void erase(std::string_view key);

  // One line, with sorted keys and minimal escapes. For ASCII keys and integers below 2^53 this is RFC 8785's form.
  // Bytes that are not UTF-8 are replaced.
  std::string dump() const;

  bool operator==(const Json& other) const;

 private:
  void write(std::string& out) const;

  std::variant<std::monostate, bool, int64_t, Decimal, std::string, Array, Members> value_;
};

struct Json::Member {
  std::string key;
  Json value;
  bool operator==(const Member&) const = default;
};

// A member as `Json::object` takes it. A list in braces is const, and its values would otherwise be copied.
struct Json::Given {
  std::string_view key;
  mutable Json value;
};

// A value costs far more memory and time than its two bytes, so a limit on a text's size is not enough. This counts
// them without building any, and an empty array or object as two.
size_t count_json_values(std::string_view text);

// An array of `convert(item)` for each item.
template <typename List, typename Convert>
Json json_array(const List& list, Convert convert) {
  Json::Array array;
  array.reserve(list.size());
  for (const auto& item : list) array.emplace_back(convert(item));
  return array;
}

}  // namespace interlock
