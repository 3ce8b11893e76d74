#pragma once

#include <set>

#include "sandbox/interface/supervisor.h"
#include "sandbox/workspace/tree.h"

namespace interlock::sandbox {

// Looks at files that a command wrote for things that would run later on the host, and disarms them without destroying
// anything: a file is renamed, and a git setting becomes a comment. Paths are within the workspace. It follows no link.
class Guard {
 public:
  explicit Guard(Tree tree) : tree_(std::move(tree)) {}

  // Takes a file that no command wrote as the owner's own doing.
  void accept(const std::string& path);
  // The hooks and configurations that are not as they were when last accepted. No event tells of a write through a
  // hard link or a memory map, so these few files are looked at.
  Strings changed();
  // `announced` says that the command line showed this write, so that the rules have judged it. It is then only
  // reported.
  std::optional<Planted> inspect(const std::string& path, const PathPolicy& policy, bool announced);

 private:
  std::optional<Planted> judge(const std::string& path, const PathPolicy& policy, bool announced);
  std::optional<Planted> inspect_config(const std::string& path, bool announced);
  std::string signature_of(const std::string& path) const;
  std::optional<std::string> read(const std::string& path) const;
  bool rewrite(const std::string& path, std::string_view content) const;
  bool quarantine(const std::string& path) const;

  Tree tree_;
  std::map<std::string, std::string> signatures_;
  std::set<std::string> owners_;                           // the signatures that were accepted, under whatever path
  std::set<std::string> hooks_elsewhere_;                  // where the owner's links and core.hooksPath lead
  std::map<std::string, std::set<std::string>> accepted_;  // the settings in each git configuration
};

}  // namespace interlock::sandbox
