// Makes folders, files, links and mounts in the tree that commands see. Paths are as commands see them.
//
// Commands can put a link anywhere in scratch space and in the lasting home, which other sandboxes share. init is
// outside their root, where such a link would lead to its own files. So nothing here follows one.
#pragma once

#include "sandbox/guest/flow.h"

namespace interlock::sandbox::guest {

class Places {
 public:
  void add_home(std::string path) { homes_.push_back(std::move(path)); }
  // These three end the sandbox if they fail.
  void mount(const std::string& source, const std::string& path);
  void add_layer(const std::string& path);
  void seal(const std::string& path);
  // These change nothing in a folder of the host's. A command may have filled or closed the place, so they can fail
  // quietly.
  void add_file(const std::string& path, const std::string& content, bool replaces) const;
  void add_state(const std::string& path, const std::string& content) const;
  void add_link(const std::string& path, const std::string& target) const;
  // It is made if need be. Nothing if it is not our own.
  Descriptor own_folder(const std::string& path) const;

 private:
  // Whether what is in this folder is scratch space or one of the homes.
  bool is_own(const std::string& folder) const;
  // Under `top`. Where it is our own, it is made, and whatever is in the way is removed.
  Descriptor open_folder(const std::string& top, const std::string& path) const;

  std::vector<std::string> homes_;
  std::vector<std::string> mounts_;  // each after those that it lies in
  std::vector<std::string> layers_;
};

}  // namespace interlock::sandbox::guest
