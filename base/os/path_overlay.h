#pragma once

#include "base/os/files.h"

namespace interlock {

// While it lives, this thread's calls of base/os/files.h that look at files find the open `folder` at `path`, and
// follow its links from there. So a folder that the host has under another name, or under none, is seen as a sandbox
// sees it. With a `folder` of -1 it does nothing. `path` must outlive it.
class PathOverlay {
 public:
  PathOverlay(std::string_view path, int folder);
  ~PathOverlay();
  PathOverlay(const PathOverlay&) = delete;
  PathOverlay& operator=(const PathOverlay&) = delete;

  // `path` for a system call that does not follow its last part, and for one that does.
  static std::string name_of(const std::string& path);
  static std::string target_of(const std::string& path);

  // For base/os/files.cpp. The first takes a path whose folders are resolved. The second follows no link, and gives
  // nothing if `path` is not in a overlay.
  static std::string on_disk(const std::string& resolved);
  static std::optional<Fd> open(const std::string& path, int flags);

 private:
  std::string_view path_;
  int folder_;
  const PathOverlay* outer_;
};

// Fails, with errno set, if any part of the relative `path` is a symbolic link or leads out of `folder`.
Fd open_beneath(int folder, const std::string& path, int flags);

}  // namespace interlock
