// interlock-init uses this too, so it stands on the standard library alone.
#pragma once

#include <set>

#include "sandbox/channel/protocol.h"

namespace interlock::sandbox {

// Which of a command's opens are told: each private file once, and whatever else brings higher labels. An empty name
// stands for files that cannot be named. Pure.
class OpenFilter {
 public:
  static constexpr size_t kMaxNames = 10'000;

  // The name to tell it under, if it is to be told.
  std::optional<std::string> note(const std::string& name, Labels labels) {
    const bool rises = labels.exceeds(highest_);
    highest_.add(labels);
    if (labels.data == 0 || names_.contains(name)) return rises ? std::optional(name) : std::nullopt;
    const auto [told, is_new] = names_.insert(names_.size() < kMaxNames ? name : "");
    return rises || is_new ? std::optional(*told) : std::nullopt;
  }

  Labels highest() const { return highest_; }

 private:
  std::set<std::string> names_;
  Labels highest_;
};

}  // namespace interlock::sandbox
