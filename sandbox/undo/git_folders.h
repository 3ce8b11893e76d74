#pragma once

#include "sandbox/undo/plan.h"

namespace interlock::sandbox::undo {

// One path's changes, oldest first.
using Chain = std::vector<const shadow::Change*>;
using Chains = std::map<std::string, Chain>;

// The files of a git folder depend on each other, so they cannot be taken back one by one. An owner's commit may build
// on a command's, and would be lost with its objects.
class GitFolders {
 public:
  // `all` are all of the session's changes.
  GitFolders(const shadow::Roots& roots, const Chains& all) : roots_(roots), all_(all) {}

  // The innermost that is or was around `path`; empty if there is none.
  std::string holding(const std::string& path);
  // Takes out of `plan` what would harm a repository in which someone else has worked `since`, in nanoseconds.
  void keep_sound(Plan& plan, const Chains& undone, int64_t since,
                  const std::function<bool(const std::string&)>& is_wanted);

 private:
  bool has_others_work(const std::string& folder, const Chains& undone, int64_t since) const;

  const shadow::Roots& roots_;
  const Chains& all_;
  std::map<std::string, bool> known_;
};

}  // namespace interlock::sandbox::undo
