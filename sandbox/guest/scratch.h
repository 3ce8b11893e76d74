#pragma once

#include <ctime>
#include <map>
#include <set>

#include "sandbox/guest/flow.h"

namespace interlock::sandbox::guest {

// Finds the files that commands have written outside the workspace. Paths are as commands see them.
//
// A write through a memory map leaves no time on a file here. So a file also counts as written when it is closed after
// being open for writing, and for as long as it is mapped so.
class Scratch {
 public:
  struct Changes {
    std::vector<std::string> files;
    bool is_whole = true;
  };

  Scratch();
  int descriptor() const { return inotify_.get(); }

  // Takes in what has happened so far.
  void drain();
  // Call it before each command. Until then, all that is in a new folder is new itself.
  void watch_new_folders();
  // Those in `top`, which is empty for all, and in /dev.
  Changes changed_since(const timespec& start, const std::string& top);

 private:
  struct Folder {
    std::string path;
    std::map<std::string, timespec> closed;  // no later than when
  };
  struct Search {
    timespec start{};
    std::set<std::string> mapped;
    int budget = 0;
    Changes changes;
  };

  Folder& watch(const std::string& path);
  void search(const std::string& path, Search& state);

  Descriptor inotify_;
  std::map<int, Folder> folders_;
  std::set<std::string> new_folders_ = {"", "/dev"};
  bool has_missed_ = false;  // then every file counts
};

}  // namespace interlock::sandbox::guest
