#include "sandbox/undo/last_copies.h"

namespace interlock::sandbox::undo {
namespace {

// A file is taken to hold no other that is this many times as large.
constexpr int64_t kBestCompression = 10'000;

// A move keeps all three.
using Identity = std::tuple<int64_t, int64_t, int64_t>;
Identity identity_of(const shadow::FileState& file) { return {file.inode, file.size, file.modified}; }

// The owner's files that the plan does not bring back.
struct Stranded {
  std::set<Identity> files;
  std::optional<int64_t> smallest_unkept;  // of those that were asked for, and have no copy
};

Stranded find_stranded(const Plan& plan, const shadow::History& history, const shadow::Roots& roots,
                       const Chains& undone, const Wanted& wanted) {
  Stranded stranded;
  if (wanted.paths.empty() && history.breaks_off(wanted.from)) stranded.smallest_unkept = 0;
  for (const auto& [path, chain] : undone) {
    const bool is_conflict = plan.conflicts.contains(path);
    if (!is_conflict && wanted.includes(path)) continue;
    const auto action = plan.actions.find(path);
    for (const shadow::FileState* version : owners_versions(chain)) {
      const bool is_kept = history.can_restore(*version);
      if (!version->is_file() || (is_kept && !is_conflict)) continue;
      if (has_same_content(*version, action != plan.actions.end() ? action->second.target : roots.look(path))) continue;
      stranded.files.insert(identity_of(*version));
      if (is_conflict && !is_kept)
        stranded.smallest_unkept = std::min(version->size, stranded.smallest_unkept.value_or(INT64_MAX));
    }
  }
  return stranded;
}

}  // namespace

bool keep_last_copies(Plan& plan, const shadow::History& history, const shadow::Roots& roots, const Chains& undone,
                      GitFolders& git, const Wanted& wanted) {
  const Stranded stranded = find_stranded(plan, history, roots, undone, wanted);
  if (stranded.files.empty() && !stranded.smallest_unkept) return false;
  std::set<Identity> returning;
  for (const auto& one : plan.actions) returning.insert(identity_of(one.second.target));
  const auto brought_it = [&](const shadow::Change* change) {
    return change->after.is_file() && stranded.files.contains(identity_of(change->after));
  };
  const size_t planned = plan.actions.size();
  for (auto next = plan.actions.begin(); next != plan.actions.end();) {
    const std::string path = next->first;
    const Action& action = next++->second;
    if (!action.now.is_file() || action.word() == "mode" || returning.contains(identity_of(action.now))) continue;
    const bool may_hold_one = stranded.smallest_unkept && !action.target.is_file() &&
                              action.now.size > *stranded.smallest_unkept / kBestCompression;
    if (const std::string folder = git.holding(path); !folder.empty()) {
      if (may_hold_one && is_within(path, folder + "/objects")) plan.actions.erase(path);
    } else if (std::ranges::any_of(undone.at(path), brought_it)) {
      plan.refuse(path, "it was moved here and cannot go back, so it is all that is left of that file");
    } else if (may_hold_one) {
      plan.refuse(path, "it may be all that is left of a file that has no copy; name it to have it removed");
    }
  }
  return plan.actions.size() != planned;
}

}  // namespace interlock::sandbox::undo
