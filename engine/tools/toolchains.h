// Works out which of the host's folders a sandbox needs, so that each name on the user's PATH means what it does
// outside.
#pragma once

#include <functional>

#include "engine/tools/disk.h"
#include "model/settings/tool_variables.h"
#include "sandbox/interface/environment.h"

namespace interlock::engine {

// Whose tools, and for what. Its paths are resolved.
struct ToolQuery {
  std::string home;
  std::string workspace;
  Strings mounted;  // already, besides the workspace
  ToolVariables variables;
  bool is_from_shell = false;  // else PATH may lack what the user's shell would add
  size_t room = 0;             // for further mounts

  // A path in the home, or where the XDG variables have moved it.
  std::string in_home(std::string_view path) const;
  bool operator==(const ToolQuery&) const = default;
};

struct Toolchains {
  struct Folder {
    std::string path;
    bool is_known = false;  // as one of the catalog's kinds
  };
  std::vector<Folder> folders;
  sandbox::Environment environment;
};

// Call it with the user's rights. No folder is chosen for which `is_private` holds.
Toolchains find_toolchains(Disk& disk, const ToolQuery& query,
                           const std::function<bool(const std::string&)>& is_private);

}  // namespace interlock::engine
