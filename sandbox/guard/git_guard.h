#pragma once

#include "sandbox/guard/history.h"
#include "sandbox/guard/originals.h"
#include "sandbox/interface/supervisor.h"

namespace interlock::sandbox {

// Whether git might run or follow a file that a command wrote, were it put at `whole`, a path in which any git folder
// is named `.git`. `content` is nothing for a link. `accepted` are the owner's own versions of that file.
bool would_arm_git(const std::string& whole, const std::optional<std::string>& content, const Strings& accepted);

// Looks at what a command wrote in a git folder for things that would run later on the host, and disarms them without
// destroying anything: a file is renamed, and a setting becomes a comment. Paths are within the tree. It follows no
// link.
class GitGuard {
 public:
  // `is_git_folder` says that the tree is one, under whatever name.
  GitGuard(const Tree& tree, bool is_git_folder, History& history, IsOwners is_owners)
      : tree_(tree),
        is_git_folder_(is_git_folder),
        history_(history),
        is_owners_(std::move(is_owners)),
        originals_(tree) {}

  // Takes a file that no command wrote as the owner's own doing.
  void accept(const std::string& path);
  Originals& originals() { return originals_; }
  // `announced` says that the command line showed this write, so that the rules have judged it. It is then only
  // reported.
  std::optional<Planted> inspect(const std::string& path, const PathPolicy& policy, bool announced);

  // The addresses of the remotes that commands have added to any repository since this was last asked.
  Strings take_added_remotes() { return std::exchange(added_remotes_, {}); }

  // The git folders that have been seen, as absolute paths.
  Strings git_folders() const;

 private:
  std::string as_git_sees(const std::string& path) const;
  bool is_usual_pointer(const std::string& path, std::string_view text) const;
  void note_references(const std::string& path, bool by_sandbox);
  void note_added_remotes(const Version* original, const Version& version);
  void remember(const std::string& path, Version version);
  std::optional<Planted> inspect_other(const std::string& path, const PathPolicy& policy, bool announced);
  std::optional<Planted> inspect_config(const std::string& path, const Version& version, bool announced);

  Tree tree_;
  bool is_git_folder_;
  History& history_;
  IsOwners is_owners_;
  Originals originals_;
  std::set<std::string> owners_;                           // what was accepted, under whatever path
  std::set<std::string> hooks_elsewhere_;                  // where the owner's links and core.hooksPath lead
  std::map<std::string, std::set<std::string>> accepted_;  // the settings in each git configuration
  std::set<std::string> configurations_;
  Strings added_remotes_;
  std::set<std::string> bare_folders_;  // git folders whose names do not say so
};

}  // namespace interlock::sandbox
