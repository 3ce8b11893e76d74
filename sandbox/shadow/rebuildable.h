#pragma once

#include "sandbox/shadow/roots.h"

namespace interlock::sandbox::shadow {

// Finds the folders that a tool can make again, such as `node_modules`. A name is not enough: git must track nothing in
// the folder, and must track the file that it is built from. So outside a repository there are none.
class Rebuildable {
 public:
  explicit Rebuildable(const Roots& roots) : roots_(roots) {}

  // The one that holds `path`, or that has its name. Empty if there is none.
  std::string folder_holding(const std::string& path);
  // What git tracks may have changed.
  void reconsider() { known_.clear(); }

 private:
  struct Index {
    FileState state;
    std::optional<Strings> paths;  // sorted; nothing if it cannot be read
  };

  bool can_be_rebuilt(const std::string& folder, std::string_view sources);
  const Index& index_of(const std::string& top);

  const Roots& roots_;
  std::map<std::string, bool> known_;
  std::map<std::string, Index> indexes_;
};

}  // namespace interlock::sandbox::shadow
