#include "adapters/json_outline.h"

namespace interlock::adapters {

// Far more than any event or message has, and a bound on the memory that a stranger can fill.
constexpr size_t kMaxOutlinedMembers = 256;

void JsonOutline::add(std::string_view bytes) {
  for (size_t at = 0; at < bytes.size(); ++at) {
    // Most of a long message is one string, of which only the end matters.
    if (in_string_ && !escaped_ && piece_.size() == max_member_bytes_) {
      const size_t start = at;
      at = std::min(bytes.find('"', at), bytes.size() - 1);
      for (size_t back = at; back > start && bytes[back - 1] == '\\'; --back) escaped_ = !escaped_;
    }
    const char c = bytes[at];
    const bool is_outermost = !in_string_ && depth_ == 1;
    if (is_outermost && c == ':') {
      end_key();
    } else if (is_outermost && (c == ',' || c == '}' || c == ']')) {
      end_value();
    } else if (depth_ > 0 && piece_.size() < max_member_bytes_) {
      piece_ += c;
    }
    if (!in_string_ && (c == '{' || c == '[')) ++depth_;
    if (!in_string_ && (c == '}' || c == ']') && depth_ > 0) --depth_;
    if (c == '"' && !escaped_) in_string_ = !in_string_;
    escaped_ = in_string_ && !escaped_ && c == '\\';
  }
}

void JsonOutline::end_key() {
  const bool has_room = members_.members().size() < kMaxOutlinedMembers;
  key_ = has_room ? Json::parse(piece_).value_or(Json()) : Json();
  if (key_.is_string()) members_.set(key_.string(), {});
  piece_.clear();
}

void JsonOutline::end_value() {
  const bool is_whole = key_.is_string() && piece_.size() < max_member_bytes_;
  if (is_whole) members_.set(key_.string(), Json::parse(piece_).value_or(Json()));
  key_ = {};
  piece_.clear();
}

}  // namespace interlock::adapters
