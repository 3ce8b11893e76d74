// A repository's own files. Git itself is never run: a repository's configuration can make it run anything.
#pragma once

#include "base/text/git_config.h"
#include "rules/facts/destination.h"
#include "rules/shell/words/field.h"

namespace interlock::rules::shell {

// The top of the work tree that holds `folder`; empty if there is none.
std::string git_top_level(const std::string& folder);

// The user's settings, and then the repository's.
struct GitConfig {
  std::vector<GitSetting> settings;
  bool complete = true;  // nothing was included from elsewhere, or written in a way that is not followed

  Strings values(std::string_view section, std::string_view subsection, std::string_view key) const;
};

GitConfig read_git_config(const std::string& folder, const std::string& home);

// The branch that is checked out in `folder`, and the default branch of a remote. Empty if the files do not say.
std::string git_current_branch(const std::string& folder);
std::string git_default_branch(const std::string& folder, const std::string& remote);

// The destinations of `remote`, a name or an address, from `folder`. With no `remote`, those of every remote that git
// might choose. A local path has none. Anything that may redirect git gives an unknown destination.
std::vector<Destination> git_destinations(const std::optional<Field>& remote, const std::string& folder,
                                          const std::string& home);

}  // namespace interlock::rules::shell
