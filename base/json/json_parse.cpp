#include <boost/json/basic_parser_impl.hpp>

#include <cmath>
#include <cstdlib>

#include "base/json/json.h"
#include "base/text/text.h"

namespace interlock {
namespace {

// Room that is taken at once, since growing from one moves each member several times.
constexpr size_t kUsualKeys = 4;

// Receives the parser's events. Returning false, with `error` set, stops it.
class Builder {
 public:
  using Code = boost::system::error_code;
  using Text = boost::json::string_view;
  static constexpr size_t max_object_size = -1, max_array_size = -1, max_key_size = -1, max_string_size = -1;

  Result<Json> result;

  static bool on_document_begin(Code&) { return true; }
  static bool on_document_end(Code&) { return true; }
  static bool on_comment_part(Text, Code&) { return true; }
  static bool on_comment(Text, Code&) { return true; }

  // A text with escapes comes in parts.
  bool on_key_part(Text part, size_t, Code&) { return keep(part); }
  bool on_string_part(Text part, size_t, Code&) { return keep(part); }
  bool on_number_part(Text part, Code&) { return keep(part); }

  bool on_null(Code&) { return add({}); }
  bool on_bool(bool value, Code&) { return add(value); }
  bool on_string(Text last, size_t, Code&) { return add(whole(last)); }
  bool on_int64(int64_t value, Text, Code&) { return parts_.clear(), add(value); }
  bool on_uint64(uint64_t, Text last, Code&) { return add(Json::Decimal{whole(last)}); }
  bool on_double(double, Text last, Code& error) {
    Json::Decimal number{whole(last)};
    // The parser's own value is rounded too roughly to tell.
    if (std::isinf(std::strtod(number.text.c_str(), nullptr))) error = boost::json::error::exponent_overflow;
    return !error && add(std::move(number));
  }

  bool on_array_begin(Code&) { return open_.emplace_back(), true; }
  bool on_array_end(size_t, Code&) { return add(close().items); }

  bool on_object_begin(Code&) { return open_.emplace_back().members.reserve(kUsualKeys), true; }
  bool on_key(Text last, size_t, Code&) { return open_.back().members.push_back({whole(last), {}}), true; }
  bool on_object_end(size_t, Code& error) {
    Result<Json> object = Json::from_members(close().members);
    if (object) return add(std::move(*object));
    result = std::move(object);
    error = boost::json::error::syntax;
    return false;
  }

 private:
  struct Container {
    Json::Array items;
    Json::Members members;  // in an object, the last one waits for its value
  };

  bool keep(std::string_view part) { return parts_ += part, true; }
  std::string whole(std::string_view last) {
    return parts_.empty() ? std::string(last) : std::exchange(parts_ += last, {});
  }

  Container close() {
    Container closed = std::move(open_.back());
    open_.pop_back();
    return closed;
  }

  bool add(Json value) {
    if (open_.empty()) {
      result = std::move(value);
    } else if (open_.back().members.empty()) {
      open_.back().items.push_back(std::move(value));
    } else {
      open_.back().members.back().value = std::move(value);
    }
    return true;
  }

  std::string parts_;
  std::vector<Container> open_;
};

}  // namespace

Result<Json> Json::parse(std::string_view text, size_t max_depth) {
  text = without_bom(text);
  boost::json::parse_options options;
  options.max_depth = max_depth;
  boost::json::basic_parser<Builder> parser(options);
  Builder::Code error;
  const size_t used = parser.write_some(false, text.data(), text.size(), error);
  if (!parser.handler().result || (!error && used == text.size())) return std::move(parser.handler().result);
  if (contains(text, '\0')) return invalid("JSON holds a raw NUL byte; write it as \\u0000");
  if (!is_utf8(text)) return invalid("the text is not valid UTF-8; encode it as UTF-8");
  if (error == boost::json::error::too_deep) return invalid("JSON is nested more than {} deep; flatten it", max_depth);
  return invalid("not valid JSON at byte {}", used + 1);
}

size_t count_json_values(std::string_view text) {
  size_t values = 1;
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') in_string = !in_string;
    if (in_string && c == '\\') ++at;
    if (!in_string && (c == ',' || c == '[' || c == '{')) ++values;
  }
  return values;
}

}  // namespace interlock
