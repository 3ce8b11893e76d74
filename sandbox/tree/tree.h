#pragma once

#include <sys/stat.h>

#include <ctime>

#include "base/os/path_overlay.h"
#include "base/text/path.h"
#include "sandbox/interface/runner.h"

namespace interlock::sandbox {

constexpr int64_t kNanosPerSecond = 1'000'000'000;

// In nanoseconds. No file that changes from now on is stamped with an earlier time.
inline int64_t file_clock() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return now.tv_sec * kNanosPerSecond + now.tv_nsec;
}

// The folder of a path within a workspace, whose top is "".
inline std::string folder_of(const std::string& path) {
  return path.substr(0, contains(path, '/') ? path.rfind('/') : 0);
}

// `path`, which is within the absolute `folder`, from there.
inline std::string beneath(const std::string& folder, const std::string& path) {
  return path.substr(std::min(folder.size() + (folder == "/" ? 0 : 1), path.size()));
}

// Takes `path`, and all beneath it, out of a set or a map.
void erase_within(auto& paths, const std::string& path) {
  paths.erase(path);
  paths.erase(paths.lower_bound(path + '/'), paths.lower_bound(path + char{'/' + 1}));
}

// Calls `visit` with the value for `path` and for each folder above it, the workspace ("") included.
template <typename Map, typename Visit>
void each_above(const Map& map, std::string path, Visit visit) {
  while (!map.empty()) {
    if (const auto entry = map.find(path); entry != map.end()) visit(entry->first, entry->second);
    if (path.empty()) return;
    path = folder_of(path);
  }
}

// The keys that are `path` or lie beneath it.
template <typename Map>
Strings keys_within(const Map& map, const std::string& path) {
  Strings keys;
  if (map.contains(path)) keys.push_back(path);
  for (auto entry = map.lower_bound(path + "/"); entry != map.end() && is_within(entry->first, path); ++entry) {
    keys.push_back(entry->first);
  }
  return keys;
}

// The files of a workspace as commands see them, whether it is a folder of the host's or an agent's own storage.
// A path is within it, or absolute.
class Tree {
 public:
  Tree(std::string folder, std::shared_ptr<const Storage> storage)
      : root_(storage ? std::string(kStoragePath) : std::move(folder)), storage_(std::move(storage)) {}

  const std::string& root() const { return root_; }
  std::string full(const std::string& path) const { return join_path(root_, path); }

  // As lstat.
  bool look(const std::string& path, struct stat& status) const { return ::lstat(on_disk(path).c_str(), &status) == 0; }
  // For a system call that does not follow its last part.
  std::string on_disk(const std::string& path) const { return seen(path, PathOverlay::name_of); }
  std::string resolve(const std::string& path) const { return seen(path, resolve_path); }
  bool has(const std::string& path) const { return seen(path, exists); }
  bool has_folder(const std::string& path) const { return seen(path, is_folder); }
  // Through no link.
  Fd open(const std::string& path, int flags) const {
    const PathOverlay storage = overlay();
    return open_without_links(full(path), flags);
  }

 private:
  PathOverlay overlay() const { return {root_, storage_ ? storage_->folder.get() : -1}; }

  template <typename T, typename Path>
  T seen(const std::string& path, T (*function)(Path)) const {
    const PathOverlay storage = overlay();
    return function(full(path));
  }

  std::string root_;
  std::shared_ptr<const Storage> storage_;
};

}  // namespace interlock::sandbox
