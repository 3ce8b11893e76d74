#pragma once

#include <ctime>
#include <map>
#include <string>

#include "sandbox/init/flow.h"
#include "sandbox/protocol.h"

namespace interlock::sandbox::init {

// Sees which marked files are opened, and tells the daemon. The watch is held inside the sandbox because only there is
// an open told from a mere listing, and seen however the file is then read.
class Watcher {
 public:
  Watcher();
  int descriptor() const { return inotify_.get(); }

  // `path` is within the workspace: a file, or a folder for the files directly in it.
  void watch(const std::string& path, Marks marks);
  void unwatch(const std::string& path);
  // Marks the scratch files that have changed since `start`, so that a copy made through /tmp stays what it was.
  void watch_scratch(const timespec& start, Marks marks);

  // Opens that were reported for earlier commands count for a new one too, if it makes them again.
  void begin_command();
  // Reports the opens so far. Returns the marks that the running commands have taken.
  Marks check();
  void noted() { --unanswered_; }
  bool is_waiting() const { return unanswered_ > 0; }

 private:
  struct Watched {
    std::string name;
    Marks marks;
  };

  void add(const std::string& path, const std::string& name, Marks marks);
  bool watch_changed(const std::string& folder, const timespec& start, Marks marks, int& budget);
  void report(const std::string& name, Marks marks);

  Descriptor inotify_;
  std::map<int, Watched> watched_;
  Marks highest_;    // of all that are watched
  Marks unwatched_;  // of files that could not be, and so count as opened by every command
  Marks reported_;
  int unanswered_ = 0;
};

}  // namespace interlock::sandbox::init
