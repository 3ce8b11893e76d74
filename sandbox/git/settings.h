// The user's own settings for git, as they apply to one workspace. Git never runs in a folder that a sandbox can write,
// so the conditions of `includeIf` are worked out here.
#pragma once

#include <map>

#include "sandbox/git/account.h"

namespace interlock::sandbox::git {

struct Setting {
  std::string name;  // as `git config --list` spells it
  std::string value;
  bool is_exposed = false;  // a sandbox could have written it, so the host does not act on it
};

struct Settings {
  Account account;
  Strings writable;  // the workspace and its repository
  std::vector<Setting> all;
  std::map<std::string, std::string> remotes;  // the workspace's, by `repository_key`

  // What cannot be read is left out. It waits, so it is not for the loop's thread.
  static Settings load(const Account& account, const std::string& workspace);

  // The last that is not exposed, or nothing.
  std::string value(std::string_view name) const;
  bool is_on(std::string_view name) const;
  // With ~ expanded.
  std::string path(std::string_view written) const;
  // Whether the way to it leads through a writable folder.
  bool is_exposed(const std::string& file) const;
  // With the user's rights. Nothing if it is exposed, or is no text file.
  std::optional<std::string> content(const std::string& file) const;
};

}  // namespace interlock::sandbox::git
