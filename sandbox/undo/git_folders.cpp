#include "sandbox/undo/git_folders.h"

namespace interlock::sandbox::undo {
namespace {

constexpr size_t kMaxPackedReferenceBytes = 256 << 20;
constexpr int64_t kMaxReferenceBytes = 4096;

// Whether it says where a branch of the repository's own is. `inside` starts with a slash.
bool is_reference(std::string_view inside) {
  if (contains(inside, "/logs/") || inside.starts_with("/refs/remotes/")) return false;
  return inside.starts_with("/refs/") || inside == "/packed-refs" || inside.ends_with("/HEAD") ||
         inside.starts_with("/reftable/");
}

// Whether git takes it to mean that something is under way, such as a merge, or that the history ends early.
bool is_passing_state(std::string_view inside) {
  const std::string_view top = inside.substr(1, inside.find('/', 1) - 1);
  return inside.ends_with(".lock") || top.ends_with("_HEAD") || top.starts_with("MERGE_") ||
         top.starts_with("BISECT_") ||
         is_one_of(top, "rebase-merge rebase-apply sequencer AUTO_MERGE SQUASH_MSG shallow");
}

// Git writes many a file again as it was, which is no change to take back, and no sign of anyone else either.
bool is_only_rewritten(const Chain& chain, const shadow::FileState& now, int64_t since) {
  const auto is_apart = [](const shadow::Change* one, const shadow::Change* next) {
    return !has_same_stamp(one->after, next->before);
  };
  return !chain.empty() && chain.front()->before.changed < since && has_same_stamp(chain.back()->after, now) &&
         std::ranges::adjacent_find(chain, is_apart) == chain.end();
}

void erase_within(auto& paths, const std::string& folder) {
  paths.erase(paths.lower_bound(folder + '/'), paths.lower_bound(folder + char{'/' + 1}));
}

}  // namespace

std::string GitFolders::holding(const std::string& path) {
  const auto has = [&](const std::string& one) { return all_.contains(one) || !roots_.look(one).is_absent(); };
  for (std::string folder = path; roots_.root_of(folder) != folder && !roots_.root_of(folder).empty();) {
    folder = parent_path(folder);
    const auto [known, is_new] = known_.try_emplace(folder);
    if (is_new) known->second = file_name(folder) == ".git" || (has(folder + "/HEAD") && has(folder + "/objects"));
    if (known->second) return folder;
  }
  return "";
}

bool GitFolders::has_others_work(const std::string& folder, const Chains& undone, int64_t since) const {
  Chains touched;
  for (const shadow::Change& change : history_.changes()) {
    if (is_within(change.path, folder) && history_.steps()[change.step].time >= since)
      touched[change.path].push_back(&change);
  }
  for (Strings paths = {folder}; !paths.empty();) {
    const std::string path = std::move(paths.back());
    paths.pop_back();
    const shadow::FileState state = roots_.look(path);
    if (!state.is_folder() && state.changed >= since && !undone.contains(path) && file_name(path) != kDraftName &&
        !is_only_rewritten(touched[path], state, since)) {
      return true;
    }
    if (!state.is_folder() || path == folder + "/objects") continue;
    for (const std::string& name : roots_.list(path)) paths.push_back(join_path(path, name));
  }
  return false;
}

bool GitFolders::is_made_anew(const std::string& folder, const Chains& undone) const {
  const auto chain = undone.find(folder);
  return chain != undone.end() && chain->second.back()->after.is_absent() && roots_.look(folder + "/HEAD").is_file();
}

// A reference's own file counts for more than its line in `packed-refs`, and would hide the commits made since.
void GitFolders::keep_packed_references(Plan& plan, const std::string& folder, const Strings& returning) const {
  const std::string text = roots_.read(folder + "/packed-refs", kMaxPackedReferenceBytes).value_or("");
  std::map<std::string_view, std::string_view> packed;
  for (const std::string_view line : split(text, '\n')) {
    if (const size_t space = line.find(' '); space != line.npos) packed[line.substr(space + 1)] = line.substr(0, space);
  }
  for (const std::string& path : returning) {
    const auto line = packed.find(std::string_view(path).substr(folder.size() + 1));
    const auto action = plan.actions.find(path);
    if (line == packed.end() || action == plan.actions.end()) continue;
    const std::string own = history_.content_of(action->second.target, kMaxReferenceBytes).value_or("");
    if (trim(own) != line->second) plan.refuse(path, std::string(kChangedSince));
  }
}

void GitFolders::keep_sound(Plan& plan, const Chains& undone, int64_t since, const Wanted& wanted) {
  struct Planned {
    Strings overwritten;
    Strings returning;
  };
  std::map<std::string, Planned> folders;
  for (const auto& [path, action] : plan.actions) {
    const std::string folder = action.word() == "mode" ? "" : holding(path);
    if (!folder.empty())
      (action.now.is_absent() ? folders[folder].returning : folders[folder].overwritten).push_back(path);
  }
  for (const auto& [folder, planned] : folders) {
    // A mixture of the two would be neither, and the old one could not be had back afterwards.
    if (wanted.includes(folder) && is_made_anew(folder, undone)) {
      erase_within(plan.actions, folder);
      erase_within(plan.conflicts, folder);
      plan.refuse(folder, "someone has made another repository in its place; move that away, and undo again");
      continue;
    }
    bool has_conflict = false;
    bool has_moved_on = false;
    for (auto one = plan.conflicts.lower_bound(folder + '/');
         one != plan.conflicts.end() && is_within(one->first, folder); ++one) {
      has_conflict = true;
      if (one->second != kNoCopy && is_reference(std::string_view(one->first).substr(folder.size())))
        has_moved_on = true;
    }
    if (!has_conflict && wanted.includes(folder) && !has_others_work(folder, undone, since)) continue;
    const auto head = plan.actions.find(folder + "/HEAD");
    const bool stays = has_moved_on || (head != plan.actions.end() && head->second.target.is_absent());
    for (const std::string& path : planned.overwritten) {
      if (stays || is_within(path, folder + "/objects")) plan.actions.erase(path);
    }
    const bool has_other_index = plan.conflicts.contains(folder + "/index");
    for (const std::string& path : planned.returning) {
      if ((stays || has_other_index) && is_passing_state(std::string_view(path).substr(folder.size())))
        plan.actions.erase(path);
    }
    const std::string packed = folder + "/packed-refs";
    if (!plan.actions.contains(packed) && (stays || (!undone.contains(packed) && roots_.look(packed).changed >= since)))
      keep_packed_references(plan, folder, planned.returning);
    if (!stays) continue;
    std::erase_if(plan.conflicts,
                  [&top = folder](const auto& one) { return is_within(one.first, top) && one.second != kNoCopy; });
    plan.refuse(folder,
                "someone else has worked in this repository since, so its history stays; `git reflog` shows it");
  }
}

}  // namespace interlock::sandbox::undo
