#pragma once

#include "sandbox/guard/git_guard.h"
#include "sandbox/guard/git_view.h"
#include "sandbox/guard/settings_guard.h"
#include "sandbox/workspace/registry.h"
#include "sandbox/workspace/spec.h"

namespace interlock::sandbox {

// Keeps commands from harming one folder's owner: which paths are covered, and the taking back of what would take
// effect on the host. Paths are within the folder.
class Protection {
 public:
  // A path that a command has changed, and whether its line showed that, so that the rules have judged it.
  using Suspects = std::map<std::string, bool>;

  Protection(const WorkspaceSpec& spec, Registry& registry, std::function<void(const Cover&)> covered,
             std::function<void(const std::string& path)> disarmed);

  // It is there, and `by_sandbox` says whose doing that may be. A scan finds what has not changed too.
  void found(const std::string& path, const PathPolicy& policy, bool by_sandbox, bool has_changed);
  void written_by_owner(const std::string& path);
  void removed(const std::string& path, bool by_sandbox);
  // Removals may have been missed.
  void forget_missing();
  void cover(const std::string& path, const PathPolicy& policy, bool by_sandbox);

  // The guarded files that have changed with no event to tell of it.
  Strings changed();
  void accept(const std::string& path);
  // Agents' settings among them wait for `inspect_settings`.
  std::vector<Planted> inspect(const Suspects& suspects);
  Strings take_added_remotes() { return git_.take_added_remotes(); }
  bool has_suspects() const { return settings_->has_suspects(); }
  void inspect_settings(bool is_last, const SettingsGuard::Done& done);

  std::vector<Cover> covers() const;
  // Brings the covers up to date with what git tracks, and adds what git needs inside.
  void refresh(GitView& view);
  // Those whose objects are here.
  std::vector<Repository> repositories() const;

 private:
  bool is_guarded() const {
    return spec_.kind == WorkspaceSpec::Kind::workspace || spec_.kind == WorkspaceSpec::Kind::repository;
  }
  std::vector<Placeholder> tracked_within(const std::string& path);
  std::vector<Planted> told(std::vector<Planted> planted) const;
  bool is_covered(const std::string& path) const;

  const WorkspaceSpec& spec_;
  Tree tree_;
  std::function<void(const Cover&)> covered_;
  std::function<void(const std::string&)> disarmed_;
  GitGuard git_;
  std::shared_ptr<SettingsGuard> settings_;
  Indexes indexes_;
  std::map<std::string, Cover> covers_;
  std::set<std::string> untracked_settings_;  // of those
};

}  // namespace interlock::sandbox
