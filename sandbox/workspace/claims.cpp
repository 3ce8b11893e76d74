#include "sandbox/workspace/claims.h"

#include "sandbox/tree/tree.h"

namespace interlock::sandbox {

void Claims::add(const FileChange& change) {
  using enum FileChange::Kind;
  untaken_.push_back(change);
  (change.kind == move || change.kind == new_folder ? trees_ : paths_)[change.path] = change.batch;
  if (change.kind == move) trees_[change.from] = change.batch;
  if (change.kind == open_both) unseen_.insert(change.path);
  if (change.kind == link) unseen_.insert({change.path, change.from});
  if (change.kind != move) return;
  // The old names stay, since the move may fail.
  Strings moved;
  if (unseen_.contains(change.from)) moved.push_back(change.path);
  for (auto one = unseen_.lower_bound(change.from + '/'); one != unseen_.end() && is_within(*one, change.from); ++one)
    moved.push_back(change.path + one->substr(change.from.size()));
  unseen_.insert(moved.begin(), moved.end());
}

bool Claims::has(const std::string& path) const {
  if (paths_.contains(path)) return true;
  for (std::string above = path; !above.empty() && !trees_.empty(); above = folder_of(above)) {
    if (trees_.contains(above)) return true;
  }
  return false;
}

std::vector<FileChange> Claims::take(uint32_t batch) {
  std::vector<FileChange> taken;
  for (; !untaken_.empty() && untaken_.front().batch <= batch; untaken_.pop_front())
    taken.push_back(std::move(untaken_.front()));
  return taken;
}

void Claims::release(uint32_t batch) {
  for (auto* claimed : {&paths_, &trees_})
    std::erase_if(*claimed, [&](const auto& claim) { return claim.second <= batch; });
}

}  // namespace interlock::sandbox
