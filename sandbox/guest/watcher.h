#pragma once

#include <deque>

#include "sandbox/channel/open_filter.h"
#include "sandbox/guest/flow.h"
#include "sandbox/guest/scratch.h"

namespace interlock::sandbox::guest {

// Sees which labelled files are opened, and tells the daemon. The watch is held inside the sandbox because only there
// is an open told from a mere listing, and seen however the file is then read.
class Watcher {
 public:
  Watcher();
  int descriptor() const { return inotify_.get(); }

  void note_mount(uint32_t slot, const std::string& path) { mounts_.emplace_front(slot, path); }
  // `path` is within the workspace, or absolute and in another mounted folder: a file, or a folder for the files
  // directly in it.
  void watch(const std::string& path, Labels labels);
  // One watch serves all the files of a folder, but cannot follow one that moves. So moving it counts as opening it.
  void watch_name(const std::string& path, Labels labels, bool is_new_folder);
  void unwatch(const std::string& path);
  void unwatch_name(const std::string& path);
  // Labels the scratch files that a command has changed, so that a copy made through /tmp stays what it was.
  void watch_scratch(const Scratch::Changes& changes, Labels labels);

  // Opens that were reported for earlier commands count for a new one too, if it makes them again.
  void begin_command();
  // While several commands run, the daemon needs to hear of each open, to tell whose it was.
  void set_repeats(bool wanted) { repeats_ = wanted; }
  // Reports the opens so far. Returns the labels that the running commands have taken.
  Labels check();
  void noted() { --unanswered_; }
  bool is_waiting() const { return unanswered_ > 0 || !untold_.empty(); }

 private:
  struct Watched {
    std::string name;
    Labels labels;
    std::map<std::string, Labels> files;  // of a folder, those that are watched by name
  };

  // In its slot, which no command can move.
  std::string place_of(const std::string& path) const;
  // Returns the watch's id, or -1.
  int add(const std::string& path, const std::string& name, Labels labels);
  void handle(const Watched& watched, uint32_t mask, const std::string& inside);
  void report(const std::string& name, Labels labels);

  Descriptor inotify_;
  std::deque<std::pair<uint32_t, std::string>> mounts_;  // the topmost first
  std::map<int, Watched> watched_;
  std::map<std::string, int> folders_;  // the watches of those with files that are watched by name
  Labels highest_;                      // of all that are watched
  Labels unwatched_;                    // of files that could not be, and so count as opened by every command
  OpenFilter opens_;
  std::deque<Frame> untold_;
  bool repeats_ = false;
  std::set<std::string> repeated_;  // among those
  size_t unanswered_ = 0;
};

}  // namespace interlock::sandbox::guest
