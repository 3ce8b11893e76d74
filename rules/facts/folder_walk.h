// Looking through folders on behalf of one call, within a bound on entries and on time.
#pragma once

#include <chrono>
#include <cstdint>

#include "base/result.h"

namespace interlock::rules {

class FolderWalk {
 public:
  // Well over the largest repositories with all that is built in them. The time keeps a slow disk from holding up the
  // log.
  static constexpr size_t kMaxEntries = 1'000'000;
  static constexpr std::chrono::seconds kMaxTime{4};

  struct Entry {
    enum class Kind { file, folder, link };
    const std::string& path;
    Kind kind = Kind::file;
    uint64_t inode = 0;
  };
  enum class Next { enter, pass, stop };
  using Visit = std::function<Next(const Entry&)>;

  explicit FolderWalk(size_t entries = kMaxEntries) : entries_left_(entries) {}

  // Shallow entries come first, and no link is followed. False if a limit or a failure kept any from `visit`. A folder
  // that is gone or closed to this user has none, since a command would find none either.
  bool walk(const std::string& folder, const Visit& visit);
  // Pays for one entry. False once a limit is passed.
  bool spend();
  // An error if a walk was cut short by a failure rather than by a limit.
  Result<void> outcome() const { return outcome_; }

 private:
  size_t entries_left_;
  Result<void> outcome_;
  std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::now() + kMaxTime;
};

}  // namespace interlock::rules
