// Gives a command its user's toolchains and mirrors. For the loop's thread.
#pragma once

#include <list>

#include "engine/call/folders.h"
#include "engine/tools/toolchains.h"
#include "sandbox/workspace/workspace.h"

namespace interlock::engine {

class UserTools {
 public:
  // Adds their folders to `workspace`, and returns the rest. A named agent and an imported image get none.
  sandbox::Environment add_to(sandbox::WorkspaceSpec& workspace, const Context& context, const Call& call,
                              const Folders& folders);

 private:
  struct Search {
    ToolQuery query;
    uid_t user = 0;
    std::string rules;
    Disk disk;
    Toolchains found;
  };

  std::list<Search> searches_;  // the latest first
};

}  // namespace interlock::engine
