#include "sandbox/undo/plan.h"

#include "sandbox/guard/git_guard.h"
#include "sandbox/undo/last_copies.h"
#include "sandbox/warden/locks.h"

namespace interlock::sandbox::undo {
namespace {

using shadow::Change;
using shadow::FileState;
using shadow::History;
using shadow::Roots;

constexpr int64_t kMaxSettingsBytes = 1 << 20;

// In a folder that has lost its modes nothing can be seen yet. Each file is looked at again before it is touched.
FileState present_state(const Roots& roots, const SecretKey& key, const std::string& path, const Chain& chain) {
  FileState now = roots.look(path);
  if (!now.is_known()) return chain.back()->after;
  const auto may_match = [&](const FileState& state) {
    return state.chunks && (state.size == now.size || !state.staged.empty());
  };
  if (std::ranges::any_of(chain, [&](const Change* one) { return may_match(one->before) || may_match(one->after); }))
    shadow::digest_file(roots, path, key, now);
  return now;
}

struct Rewound {
  const FileState* state = nullptr;
  bool is_blocked = false;  // someone else's change lies on top of earlier ones
};

// Goes back through a path's changes for as long as each left it as the next one found it.
Rewound rewind(const History& history, const Chain& chain, const FileState& now) {
  const FileState* state = &now;
  for (auto one = chain.rbegin(); one != chain.rend(); ++one) {
    const Change& change = **one;
    const shadow::Step& step = history.steps()[change.step];
    const bool was_cut_short = step.is_undo && !step.is_finished;
    // An undo removes before it makes, and gives folders their modes last.
    if (change.has_left(*state) || (was_cut_short && (state->is_absent() || state->is_folder()))) {
      state = &change.before;
    } else if (step.is_finished || !is_same(change.before, *state)) {
      return {state, !is_same(chain.front()->before, change.after) && !is_same(chain.front()->before, *state)};
    }
  }
  return {state};
}

// What an undo writes passes for the owner's, and so no guard would disarm it.
bool would_plant(const History& history, const Chains& all, GitFolders& git, const Wanted& wanted,
                 const std::string& path, const FileState& target) {
  if (target.is_absent() || target.is_folder()) return false;
  const std::vector<const FileState*> owners = owners_versions(all.at(path));
  if (std::ranges::any_of(owners, [&](const FileState* one) { return is_same(*one, target); })) return false;
  const std::string held = join_path(parent_path(path), held_name(path));
  if (const auto aside = all.lower_bound(held); aside != all.end() && aside->first.starts_with(held)) return true;
  if (contains(file_name(path), kHeld)) return false;
  if (wanted.is_protected && wanted.is_protected(path)) return true;
  const std::string folder = git.holding(path);
  const std::string whole = folder.empty() || folder.ends_with(".git") ? path : "/.git" + path.substr(folder.size());
  if (!would_arm_git(whole, std::nullopt, {})) return false;
  Strings accepted;
  for (const FileState* one : owners) accepted.push_back(history.content_of(*one, kMaxSettingsBytes).value_or(""));
  return would_arm_git(whole, history.content_of(target, kMaxSettingsBytes), accepted);
}

bool has_within(const auto& paths, const std::string& folder) {
  const auto inside = paths.lower_bound(folder + '/');
  return inside != paths.end() && is_within(inside->first, folder);
}

// Nothing is made where its folder will not be, and no folder goes that will still hold something.
void fit_folders(const Roots& roots, Plan& plan) {
  for (auto next = plan.actions.begin(); next != plan.actions.end();) {
    const auto one = next++;
    if (one->second.target.is_absent() || roots.root_of(one->first) == one->first) continue;
    const auto above = plan.actions.find(parent_path(one->first));
    const FileState folder = above != plan.actions.end() ? above->second.target : roots.look(parent_path(one->first));
    if (folder.is_known() && !folder.is_folder()) plan.refuse(std::string(one->first), "its folder is no longer there");
  }
  Strings leaving;
  for (auto one = plan.actions.rbegin(); one != plan.actions.rend(); ++one) {
    if (one->second.now.is_folder() && !one->second.target.is_folder()) leaving.push_back(one->first);
  }
  for (const std::string& folder : leaving) {
    const auto goes = [&](const std::string& name) {
      return name == kDraftName || plan.actions.contains(join_path(folder, name));
    };
    if (std::ranges::all_of(roots.list(folder), goes)) continue;
    const auto is_inside = [&](const std::string& other) { return is_within(other, folder); };
    const bool is_explained = has_within(plan.conflicts, folder) || std::ranges::any_of(plan.left_out, is_inside);
    is_explained&& plan.actions.at(folder).target.is_absent() ? void(plan.actions.erase(folder))
                                                              : plan.refuse(folder, "it holds someone else's files");
  }
}

// A file is replaced, and not written, so its other names keep what a command wrote through this one.
void name_other_links(Plan& plan) {
  std::map<int64_t, int64_t> planned;  // names, by inode
  for (const auto& [path, action] : plan.actions) {
    if (action.now.is_file() && action.now.names > 1) ++planned[action.now.inode];
  }
  for (const auto& [path, action] : plan.actions) {
    const FileState& now = action.now;
    const bool was_shared = action.target.is_file() && action.target.inode == now.inode && action.target.names > 1;
    if (was_shared && action.word() == "revert" && planned.contains(now.inode) && planned.at(now.inode) < now.names)
      plan.conflicts.emplace(path, "it goes back under this name, but a hard link to it keeps what a command wrote");
  }
}

}  // namespace

std::string_view Action::word() const {
  if (now.is_absent()) return "restore";
  if (target.is_absent()) return "remove";
  return has_same_content(now, target) ? "mode" : "revert";
}

bool Plan::is_implied(const std::string& path) const {
  const Action& action = actions.at(path);
  return (action.now.is_absent() || action.target.is_absent()) && has_within(actions, path);
}

Result<Plan> make_plan(const History& history, const Roots& roots, const SecretKey& key, const Wanted& wanted) {
  const size_t first = history.first_step_from(wanted.from);
  const Chains all = chains_of(history.changes());
  const Chains chains = chains_to_undo(history, wanted.from);
  const auto leads_to_wanted = [&](const std::string& path) {
    return std::ranges::any_of(wanted.paths, [&](const auto& one) { return is_within(one, path); });
  };
  Plan plan;
  for (const shadow::Step& step : std::span(history.steps()).subspan(first)) {
    for (const std::string& folder : step.left_out) {
      if (wanted.includes(folder) || leads_to_wanted(folder)) plan.left_out.insert(folder);
    }
  }
  for (const std::string& path : wanted.paths) {
    const auto overlaps = [&](const std::string& folder) { return is_within(path, folder) || is_within(folder, path); };
    if (!chains.contains(path) && !has_within(chains, path) && std::ranges::none_of(plan.left_out, overlaps))
      return invalid("{} has no change to take back; `interlock changes` lists those that there are", printable(path));
  }
  GitFolders git(history, roots, all);
  for (const auto& [path, chain] : chains) {
    if (!wanted.includes(path) && !leads_to_wanted(path)) continue;
    FileState now = present_state(roots, key, path, chain);
    const Rewound back = rewind(history, chain, now);
    const FileState& target = *back.state;
    // Of the folders above a wanted path, only those that it needs.
    if (!wanted.includes(path) && (!target.is_folder() || !now.is_absent())) continue;
    if (back.is_blocked) {
      plan.conflicts[path] =
          is_same(now, target) ? kChangedSince
                               : "someone else changed it between two commands, so it goes back only to their version";
    }
    if (back.state == &now || is_same(now, target)) continue;
    if (!history.can_undo({&target, &now})) {
      plan.refuse(path, std::string(kNoCopy));
    } else if (would_plant(history, all, git, wanted, path, target)) {
      plan.refuse(path, "a command wrote that version, and it would take effect outside the sandbox");
    } else if (!history.header()->is_storage && warden::is_locked_on_host(path)) {
      plan.refuse(path, "a program has a lock on it; close that, and undo again");
    } else {
      plan.actions[path] = {now, target};
    }
  }
  if (first < history.steps().size()) git.keep_sound(plan, chains, history.steps()[first].time, wanted);
  fit_folders(roots, plan);
  while (keep_last_copies(plan, history, roots, chains, git, wanted)) fit_folders(roots, plan);
  name_other_links(plan);
  return plan;
}

}  // namespace interlock::sandbox::undo
