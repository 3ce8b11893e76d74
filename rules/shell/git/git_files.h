// A repository's own files. Git itself is never run: a repository's configuration can make it run anything.
#pragma once

#include "base/text/git_config.h"
#include "rules/text.h"

namespace interlock::rules::shell {

// The top of the work tree that holds `folder`; empty if there is none.
std::string git_top_level(const std::string& folder);

// The user's settings, and then the repository's.
struct GitConfig {
  std::vector<GitSetting> settings;
  size_t of_user = 0;    // how many of them are the user's
  int included = 0;      // files
  bool complete = true;  // nothing was included, or written, in a way that is not followed

  Strings values(std::string_view section, std::string_view subsection, std::string_view key) const;
};

GitConfig read_git_config(const std::string& folder, const std::string& home);

// The branch that is checked out in `folder`, and the default branch of a remote. Empty if the files do not say.
std::string git_current_branch(const std::string& folder);
std::string git_default_branch(const std::string& folder, const std::string& remote);

// Whether the branch is a symbolic reference, which git pushes under the name of its target.
bool git_is_alias(const std::string& folder, const std::string& branch);
// Within the last day.
bool git_may_have_new_tags(const std::string& folder);
bool git_has_tag(const std::string& folder, const std::string& name);
// The folder that all work trees of the repository share; empty if there is none.
std::string git_shared_folder(const std::string& folder);

// While it lives, this thread takes `branch` to be checked out in the work tree `top`, as it was when a past call was
// made. Without a `branch` it does nothing.
class AssumedBranch {
 public:
  AssumedBranch(std::string top, std::optional<std::string> branch);
  ~AssumedBranch();
  AssumedBranch(const AssumedBranch&) = delete;
  AssumedBranch& operator=(const AssumedBranch&) = delete;

 private:
  friend std::string git_current_branch(const std::string& folder);

  std::string top_;
  std::optional<std::string> branch_;
  const AssumedBranch* outer_;
};

}  // namespace interlock::rules::shell
