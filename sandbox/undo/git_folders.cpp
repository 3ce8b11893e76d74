#include "sandbox/undo/git_folders.h"

namespace interlock::sandbox::undo {
namespace {

// Whether it says where a branch of the repository's own is. `inside` starts with a slash.
bool is_reference(std::string_view inside) {
  if (contains(inside, "/logs/") || inside.starts_with("/refs/remotes/")) return false;
  return inside.starts_with("/refs/") || inside == "/packed-refs" || inside.ends_with("/HEAD") ||
         inside.starts_with("/reftable/");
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
  for (Strings paths = {folder}; !paths.empty();) {
    const std::string path = std::move(paths.back());
    paths.pop_back();
    const shadow::FileState state = roots_.look(path);
    if (!state.is_folder() && state.changed >= since && !undone.contains(path) && file_name(path) != kDraftName)
      return true;
    if (!state.is_folder() || path == folder + "/objects") continue;
    for (const std::string& name : roots_.list(path)) paths.push_back(join_path(path, name));
  }
  return false;
}

void GitFolders::keep_sound(Plan& plan, const Chains& undone, int64_t since,
                            const std::function<bool(const std::string&)>& is_wanted) {
  // Bringing back what was deleted harms nothing.
  std::map<std::string, Strings> overwritten;
  for (const auto& [path, action] : plan.actions) {
    if (!action.now.is_absent() && action.word() != "mode") overwritten[holding(path)].push_back(path);
  }
  overwritten.erase("");
  for (const auto& [folder, paths] : overwritten) {
    bool has_conflict = false;
    bool has_moved_on = false;
    for (auto one = plan.conflicts.lower_bound(folder + '/');
         one != plan.conflicts.end() && is_within(one->first, folder); ++one) {
      has_conflict = true;
      has_moved_on = has_moved_on || is_reference(std::string_view(one->first).substr(folder.size()));
    }
    if (!has_conflict && is_wanted(folder) && !has_others_work(folder, undone, since)) continue;
    const auto head = plan.actions.find(folder + "/HEAD");
    const bool stays = has_moved_on || (head != plan.actions.end() && head->second.target.is_absent());
    for (const std::string& path : paths) {
      if (stays || is_within(path, folder + "/objects")) plan.actions.erase(path);
    }
    if (!stays) continue;
    plan.conflicts.erase(plan.conflicts.lower_bound(folder + '/'), plan.conflicts.lower_bound(folder + char{'/' + 1}));
    plan.refuse(folder,
                "someone else has worked in this repository since, so its history stays; `git reflog` shows it");
  }
}

}  // namespace interlock::sandbox::undo
