// The short members of a JSON object that may be too long to keep, cut off, or not valid. No parser reads on past an
// error, and what says whose message it is may come after one. Nothing is allowed on an outline's word.
#pragma once

#include "base/json/json.h"

namespace interlock::adapters {

// Past these, a hook's event or an MCP message is only outlined. A result goes on to the daemon as text, so it may have
// more values than a request, and be nested deeper.
constexpr size_t kMaxRelayedValues = 1'000'000;
constexpr size_t kMaxRelayedDepth = 256;

class JsonOutline {
 public:
  explicit JsonOutline(size_t max_member_bytes) : max_member_bytes_(max_member_bytes) {}

  void add(std::string_view bytes);
  // A value that is too long, unfinished or not valid is null here.
  const Json& members() const { return members_; }

 private:
  void end_key();
  void end_value();

  size_t max_member_bytes_;
  Json members_;
  Json key_;           // null unless its value is being read
  std::string piece_;  // the start of a key or a value
  size_t depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

}  // namespace interlock::adapters
