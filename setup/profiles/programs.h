// Finds the host's folders and scripts that an agent needs besides its settings.
#pragma once

#include "base/json/json.h"
#include "base/text/text.h"

namespace interlock::setup {

struct Needs {
  std::string home;
  std::string folder;  // the agent's own
  Strings originals;   // the real paths of that folder and of the settings, which have keys and so are never shown
  Strings mounts;
  Strings scripts;  // that lie in a folder which cannot be shown, and so are copied

  // By its name on PATH, or its path.
  void add_program(const std::string& name);
  // Those that MCP servers, hooks and status lines run: whatever a `command` or its `args` name.
  void add_commands(const Json& settings);
  // A folder of skills or the like, with what the links in it lead to.
  void add_shared(const std::string& path);

 private:
  bool shows_original(const std::string& path) const;
  void add_file(const std::string& path);
  void add_mount(const std::string& path);
};

}  // namespace interlock::setup
