#pragma once

#include "rules/facts/destination.h"

namespace interlock::rules {

// The words and links of a text, hashed, so that most texts can be passed over without reading them again.
class NameIndex {
 public:
  using Keys = std::vector<uint32_t>;

  explicit NameIndex(std::string_view text);

  // What every text that names the destination has.
  static Keys keys_of(const Destination& destination);
  // True whenever `is_named_in` is, and seldom otherwise.
  bool may_name(const Keys& keys) const;

 private:
  Keys keys_;  // sorted
};

}  // namespace interlock::rules
