// Git's configuration files, as git-config(1) describes them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace interlock {

struct GitSetting {
  std::string section;     // in lower case
  std::string subsection;  // such as the name of a remote or a branch; often empty
  std::string key;         // in lower case
  std::string value;       // "true" for a key that stands alone
  size_t begin = 0;        // where it stands in the text
  size_t end = 0;
  bool has_own_line = true;  // it neither follows its section's header nor goes on in the next line
  bool is_literal = true;    // its value has no quote, escape or comment, and its subsection no escape

  // "core.fsmonitor", "filter.lfs.clean".
  std::string name() const { return section + (subsection.empty() ? "" : "." + subsection) + "." + key; }
};

// It reads on where git would stop with an error, so that no setting can hide behind one.
std::vector<GitSetting> parse_git_config(std::string_view text);

}  // namespace interlock
