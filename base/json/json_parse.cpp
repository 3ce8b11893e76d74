#include <nlohmann/json.hpp>

#include <limits>

#include "base/json/json.h"
#include "base/text/text.h"

namespace interlock {
namespace {

// Room that is taken at once, since growing from one moves each member several times.
constexpr size_t kUsualKeys = 4;

// Receives nlohmann's SAX events. Open containers are kept on the heap, so depth costs no stack.
class Builder {
 public:
  explicit Builder(size_t max_depth) : max_depth_(max_depth) {}

  bool null() { return add({}); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(int64_t value) { return add(value); }
  bool number_unsigned(uint64_t value) {
    if (value > std::numeric_limits<int64_t>::max()) return add(Json::Decimal{std::to_string(value)});
    return add(value);
  }
  bool number_float(double /*rounded*/, const std::string& text) { return add(Json::Decimal{text}); }
  bool string(std::string& value) { return add(std::move(value)); }
  static bool binary(nlohmann::json::binary_t& /*value*/) { return false; }

  bool start_object(size_t /*size*/) { return open(); }
  bool key(std::string& name) {
    if (open_.back().members.empty()) open_.back().members.reserve(kUsualKeys);
    open_.back().members.push_back({std::move(name), {}});
    return true;
  }
  bool end_object() {
    Result<Json> object = Json::from_members(std::move(open_.back().members));
    open_.pop_back();
    return object ? add(std::move(*object)) : stop(Failure(object.error()));
  }

  bool start_array(size_t /*size*/) { return open(); }
  bool end_array() {
    Json array = std::move(open_.back().items);
    open_.pop_back();
    return add(std::move(array));
  }

  // The library's own message quotes the input, which may hold a secret.
  bool parse_error(size_t position, const std::string& /*token*/, const nlohmann::json::exception& /*error*/) {
    return stop(invalid("not valid JSON at byte {}", position));
  }

  Result<Json> take() { return std::move(result_); }

 private:
  struct Container {
    Json::Array items;
    Json::Members members;  // in an object, the last one waits for its value
  };

  bool open() {
    if (open_.size() == max_depth_) return stop(invalid("JSON is nested more than {} deep; flatten it", max_depth_));
    open_.emplace_back();
    return true;
  }

  bool add(Json value) {
    if (open_.empty()) {
      result_ = std::move(value);
    } else if (open_.back().members.empty()) {
      open_.back().items.push_back(std::move(value));
    } else {
      open_.back().members.back().value = std::move(value);
    }
    return true;
  }

  bool stop(Failure failure) {
    result_ = std::move(failure);
    return false;
  }

  size_t max_depth_;
  std::vector<Container> open_;
  Result<Json> result_;
};

}  // namespace

Result<Json> Json::parse(std::string_view text, size_t max_depth) {
  // The library takes a NUL for the end of the input and ignores what follows.
  if (contains(text, '\0')) return invalid("JSON holds a raw NUL byte; write it as \\u0000");
  Builder builder(max_depth);
  if (!nlohmann::json::sax_parse(text.begin(), text.end(), &builder) && !is_utf8(text)) {
    return invalid("the text is not valid UTF-8; encode it as UTF-8");
  }
  return builder.take();
}

}  // namespace interlock
