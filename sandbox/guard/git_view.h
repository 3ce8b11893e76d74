// What git needs inside a sandbox so as not to harm what it cannot see there. Pure.
#pragma once

#include "base/text/text.h"
#include "sandbox/interface/environment.h"

namespace interlock::sandbox {

struct GitView {
  // From the top of a repository.
  struct Covered {
    Strings tracked;    // hidden files, whose placeholders git must not commit
    Strings untracked;  // what it must neither add, as the empty file that it sees, nor try to remove
    bool operator==(const Covered&) const = default;
  };

  std::map<std::string, Covered> covered;  // by git folder
  // The `.git` files of live worktrees. Git prunes one that it does not find.
  Strings worktrees;

  bool operator==(const GitView&) const = default;
};

// By their paths inside. They take the place of the attributes and ignored names that `user` has, and so include those.
std::map<std::string, std::string> git_view_files(const GitView& view, Environment user);

}  // namespace interlock::sandbox
