#include "sandbox/workspace/protection.h"

#include "base/os/user.h"

namespace interlock::sandbox {

// Each takes an inode in the warden's memory, and they go to it in one frame.
constexpr size_t kMaxPlaceholders = 50'000;

static IsOwners owners_test(const WorkspaceSpec& spec, const Registry& registry) {
  return [folder = spec.folder, &registry](const std::string& path) {
    registry.drain(folder);
    return !registry.is_claimed(join_path(folder, path));
  };
}

Protection::Protection(const WorkspaceSpec& spec, Registry& registry, std::function<void(const Cover&)> covered,
                       std::function<void(const std::string& path)> disarmed)
    : spec_(spec),
      tree_(spec.folder, spec.storage),
      covered_(std::move(covered)),
      disarmed_(std::move(disarmed)),
      git_(tree_, spec.kind == WorkspaceSpec::Kind::repository, registry.history, owners_test(spec, registry)),
      settings_(std::make_shared<SettingsGuard>(tree_, spec.user, spec.policy_for, registry.history,
                                                owners_test(spec, registry))) {}

void Protection::found(const std::string& path, const PathPolicy& policy, bool by_sandbox, bool has_changed) {
  if (!is_guarded()) return;
  if (by_sandbox && has_changed && file_name(path) == ".git" && !folder_of(path).empty())
    settings_->note_fresh_repository(tree_.full(folder_of(path)));
  if (by_sandbox) return;
  // A scan must not pass off as the owner's what a command has changed unseen.
  if (has_changed || git_.originals().find(path) == nullptr) git_.accept(path);
  const bool is_known = settings_->originals().find(path) != nullptr || settings_->is_judging(path);
  if ((has_changed || !is_known) && settings_->guards(path, policy)) settings_->accept(path);
}

void Protection::written_by_owner(const std::string& path) {
  if (is_guarded()) accept(path);
}

// Only a file that is found can be new to the guard of settings.
void Protection::accept(const std::string& path) {
  git_.accept(path);
  if (settings_->originals().find(path) != nullptr || settings_->is_judging(path)) settings_->accept(path);
}

void Protection::removed(const std::string& path, bool by_sandbox) {
  erase_within(covers_, path);
  erase_within(untracked_settings_, path);
  if (by_sandbox) return settings_->suspect_removal(path);
  git_.originals().forget(path);
  settings_->originals().forget(path);
}

void Protection::forget_missing() {
  for (Originals* originals : {&git_.originals(), &settings_->originals()}) {
    for (const std::string& path : originals->missing()) {
      if (!settings_->is_judging(path)) originals->forget(path);
    }
  }
}

bool Protection::is_covered(const std::string& path) const {
  bool covered = false;
  each_above(covers_, path, [&](const std::string&, const Cover&) { covered = true; });
  return covered;
}

std::vector<Placeholder> Protection::tracked_within(const std::string& path) {
  const std::optional<Repository> repository = repository_of(tree_, path);
  return repository ? indexes_.tracked_within(tree_, *repository, path) : std::vector<Placeholder>();
}

void Protection::cover(const std::string& path, const PathPolicy& policy, bool by_sandbox) {
  // What a command has just made is the guards' to take back; a mount would pin it there.
  const bool may_pin = !by_sandbox || covers_.contains(path);
  // Git could not bring an untracked one back, and has no need to write it.
  const bool is_untracked_setting = policy.is_agent_setting && !policy.hidden && !policy.read_only && may_pin &&
                                    is_guarded() && settings_->guards(path, policy) && !settings_->is_judging(path) &&
                                    !tree_.has_folder(path) && tracked_within(path).empty();
  if (!policy.hidden && !(policy.read_only && may_pin) && !is_untracked_setting) return;
  bool done = false;
  each_above(covers_, path, [&](const std::string& above, const Cover& cover) {
    done = done || (above != path && (cover.kind == Cover::Kind::hidden || !policy.hidden));
  });
  if (done) return;
  if (is_untracked_setting) untracked_settings_.insert(path);
  Cover& cover = covers_[path];
  cover.path = path;
  cover.kind = policy.hidden ? Cover::Kind::hidden : Cover::Kind::read_only;
  covered_(cover);
}

Strings Protection::changed() {
  Strings paths = git_.originals().changed();
  for (std::string& path : settings_->originals().changed()) {
    if (!settings_->is_judging(path)) paths.push_back(std::move(path));
  }
  return paths;
}

std::vector<Planted> Protection::inspect(const Suspects& suspects) {
  std::vector<Planted> planted;
  if (!is_guarded() || suspects.empty()) return planted;
  const ActingAs caller(User::last_found(spec_.user));
  for (const auto& [path, announced] : suspects) {
    // No command can have written what is covered, so its owner did.
    if (is_covered(path)) continue;
    const PathPolicy policy = spec_.policy_for(path);
    const bool is_setting = !policy.read_only && settings_->guards(path, policy);
    if (is_setting) announced && !policy.is_agent_setting ? settings_->accept(path, true) : settings_->suspect(path);
    if (is_setting && !announced) continue;
    if (std::optional<Planted> found = git_.inspect(path, policy, announced)) planted.push_back(std::move(*found));
  }
  return told(std::move(planted));
}

// `done` keeps the sandbox, and so this, alive.
void Protection::inspect_settings(bool is_last, const SettingsGuard::Done& done) {
  settings_->inspect(is_last, [this, done](std::vector<Planted> planted) { done(told(std::move(planted))); });
}

std::vector<Planted> Protection::told(std::vector<Planted> planted) const {
  for (const Planted& one : planted) {
    if (one.disarmed) disarmed_(one.path);
  }
  return planted;
}

std::vector<Cover> Protection::covers() const {
  std::vector<Cover> list;
  list.reserve(covers_.size());
  for (const auto& [path, cover] : covers_) list.push_back(cover);
  return list;
}

void Protection::refresh(GitView& view) {
  if (!is_guarded()) return;
  const ActingAs caller(User::last_found(spec_.user));
  for (const std::string& path : std::set(untracked_settings_)) {
    if (tracked_within(path).empty()) continue;
    untracked_settings_.erase(path);
    covers_.erase(path);
    covered_({path, Cover::Kind::lifted});
  }
  for (const std::string& path : untracked_settings_) {
    if (const auto repository = repository_of(tree_, path))
      view.covered[repository->own].untracked.push_back(beneath(repository->top, tree_.full(path)));
  }
  for (auto& [path, cover] : covers_) {
    const std::optional<Repository> repository =
        cover.kind == Cover::Kind::hidden ? repository_of(tree_, path) : std::nullopt;
    if (!repository) continue;
    std::vector<Placeholder> tracked = indexes_.tracked_within(tree_, *repository, path);
    if (tracked.empty()) view.covered[repository->own].untracked.push_back(beneath(repository->top, tree_.full(path)));
    tracked.resize(std::min(tracked.size(), kMaxPlaceholders));
    for (Placeholder& one : tracked) {
      const std::string name = one.path.empty() ? path : join_path(path, one.path);
      view.covered[repository->own].tracked.push_back(beneath(repository->top, tree_.full(name)));
      if (!S_ISLNK(one.mode)) continue;
      const std::optional<Version> link = Version::of(tree_, name);
      one.link = link && link->is_link() && link->content ? *link->content : ".";
    }
    if (std::exchange(cover.placeholders, tracked) != tracked) covered_(cover);
  }
  for (const std::string& folder : git_.git_folders()) {
    for (std::string& marker : live_worktrees(tree_, folder)) {
      if (!is_within(marker, tree_.root())) view.worktrees.push_back(std::move(marker));
    }
  }
}

std::vector<Repository> Protection::repositories() const {
  std::vector<Repository> all;
  for (const std::string& folder : git_.git_folders()) all.push_back({parent_path(folder), folder, folder});
  return all;
}

}  // namespace interlock::sandbox
