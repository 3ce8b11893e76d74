#pragma once

#include <deque>
#include <map>
#include <set>

#include "sandbox/channel/file_change.h"

namespace interlock::sandbox {

// The paths in one folder that a sandbox is changing. What the host reports of any other is someone else's doing. Pure.
class Claims {
 public:
  void add(const FileChange& change);
  bool has(const std::string& path) const;
  // Whether the sandbox could change it with no call to tell of that.
  bool may_write_unseen(const std::string& path) const { return unseen_.contains(path); }
  const std::set<std::string>& unseen() const { return unseen_; }
  // Nothing is there any more.
  void forget(const std::string& path) { unseen_.erase(path); }

  // The batch of the latest change that has not been taken; 0 if there is none.
  uint32_t latest_batch() const { return untaken_.empty() ? 0 : untaken_.back().batch; }
  // The changes up to that batch. Their paths stay claimed until `release`.
  std::vector<FileChange> take(uint32_t batch);
  void release(uint32_t batch);

 private:
  std::deque<FileChange> untaken_;
  std::map<std::string, uint32_t> paths_;  // each with its latest batch
  std::map<std::string, uint32_t> trees_;  // that are new or were moved, with all beneath them
  std::set<std::string> unseen_;
};

}  // namespace interlock::sandbox
