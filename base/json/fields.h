#pragma once

#include "base/json/json.h"
#include "base/text/text.h"

namespace interlock {

// Reads the members of a JSON object that a stranger sent. A getter that finds something wrong returns an empty value
// and keeps the error, so read everything, then ask `finish` before using any of it. A null counts as absent.
class Fields {
 public:
  enum class Need { required, optional };
  static constexpr size_t kMaxNameBytes = 256;

  explicit Fields(const Json& object) : object_(object) {}

  bool has(std::string_view key) const { return !object_[key].is_null(); }
  const Json& any(std::string_view key, Need need);
  const Json& object(std::string_view key, Need need);
  std::string text(std::string_view key, Need need);
  // Text that goes into the log for good: 1 to 256 bytes, all printable.
  std::string name(std::string_view key, Need need);
  // An absolute path.
  std::string path(std::string_view key);
  Strings texts(std::string_view key);
  bool flag(std::string_view key);
  std::optional<int64_t> integer(std::string_view key, int64_t min, int64_t max);

  void reject(std::string message);
  // The first error, where a member that nobody asked for comes first: it is often a misspelling of a missing one.
  Result<void> finish() const;

 private:
  const Json& typed(std::string_view key, Need need, bool (Json::*is_right)() const, std::string_view type);

  const Json& object_;
  std::vector<std::string_view> asked_;
  std::string error_;
};

}  // namespace interlock
