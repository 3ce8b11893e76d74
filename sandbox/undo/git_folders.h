#pragma once

#include "sandbox/undo/chains.h"
#include "sandbox/undo/plan.h"

namespace interlock::sandbox::undo {

// The files of a git folder depend on each other, so they cannot be taken back one by one. An owner's commit may build
// on a command's, and would be lost with its objects.
class GitFolders {
 public:
  // `all` are all of the changes in `history`.
  GitFolders(const shadow::History& history, const shadow::Roots& roots, const Chains& all)
      : history_(history), roots_(roots), all_(all) {}

  // The innermost that is or was around `path`; empty if there is none.
  std::string holding(const std::string& path);
  // Takes out of `plan` what would harm a repository in which someone else has worked `since`, in nanoseconds.
  void keep_sound(Plan& plan, const Chains& undone, int64_t since, const Wanted& wanted);

 private:
  bool has_others_work(const std::string& folder, const Chains& undone, int64_t since) const;
  bool is_made_anew(const std::string& folder, const Chains& undone) const;
  void keep_packed_references(Plan& plan, const std::string& folder, const Strings& returning) const;

  const shadow::History& history_;
  const shadow::Roots& roots_;
  const Chains& all_;
  std::map<std::string, bool> known_;
};

}  // namespace interlock::sandbox::undo
