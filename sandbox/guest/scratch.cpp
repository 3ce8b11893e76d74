#include "sandbox/guest/scratch.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include <cerrno>
#include <tuple>

#include "sandbox/guest/channel.h"
#include "sandbox/guest/root.h"
#include "sandbox/guest/spawn.h"

namespace interlock::sandbox::guest {
namespace {

constexpr int kScratchBudget = 20000;
constexpr uint32_t kScratchEvents =
    IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO | IN_CLOSE_WRITE | IN_ONLYDIR | IN_DONT_FOLLOW;

// Only the writable layer is looked at. /dev is a folder of the scratch space itself.
std::string in_layer(const std::string& path) {
  return ((path + '/').starts_with("/dev/") ? kScratch : kUpperLayer) + path;
}

bool is_since(const timespec& time, const timespec& start) {
  return std::tie(time.tv_sec, time.tv_nsec) >= std::tie(start.tv_sec, start.tv_nsec);
}

// Returns false if it cannot be listed.
template <typename Visit>
bool each_entry(const std::string& folder, Visit visit) {
  DIR* listing = ::opendir(in_layer(folder).c_str());
  if (listing == nullptr) return errno == ENOENT;
  for (const dirent* entry = nullptr; (entry = ::readdir(listing)) != nullptr;) {
    const std::string name = entry->d_name;
    if (name != "." && name != "..") visit(name, entry->d_type == DT_DIR);
  }
  ::closedir(listing);
  return true;
}

std::set<std::string> mapped_for_writing() {
  std::set<std::string> paths;
  for (const auto& process : list_processes()) {
    const Descriptor file(::open(("/proc/" + std::to_string(process.first) + "/maps").c_str(), O_RDONLY | O_CLOEXEC));
    std::string maps;
    for (bool ended = !file; !ended;) maps += read_some(file.get(), ended);
    for (size_t at = 0; (at = maps.find("w-s ", at)) != maps.npos; ++at) {
      const std::string_view line = std::string_view(maps).substr(at, maps.find('\n', at) - at);
      if (const size_t name = line.find(' ' + kRoot + '/'); name != line.npos)
        paths.emplace(line.substr(name + 1 + kRoot.size()));
    }
  }
  return paths;
}

}  // namespace

Scratch::Scratch() : inotify_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  if (!inotify_) fail("watch scratch files");
  watch_new_folders();
}

Scratch::Folder& Scratch::watch(const std::string& path) {
  Folder& folder = folders_[::inotify_add_watch(inotify_.get(), in_layer(path).c_str(), kScratchEvents)];
  folder.path = path;
  return folder;
}

void Scratch::drain() {
  bool ended = false;
  for (std::string events; !(events = read_some(inotify_.get(), ended)).empty();) {
    timespec now{};
    ::clock_gettime(CLOCK_REALTIME, &now);
    inotify_event event{};
    for (size_t at = 0; at + sizeof(event) <= events.size(); at += sizeof(event) + event.len) {
      std::memcpy(&event, &events[at], sizeof(event));
      has_missed_ = has_missed_ || (event.mask & IN_Q_OVERFLOW) != 0;
      if ((event.mask & IN_IGNORED) != 0) folders_.erase(event.wd);
      const auto folder = folders_.find(event.wd);
      if (folder == folders_.end() || event.len == 0) continue;
      const std::string name = &events[at + sizeof(event)];
      const bool is_gone = (event.mask & (IN_DELETE | IN_MOVED_FROM)) != 0;
      if ((event.mask & IN_ISDIR) != 0) {
        const std::string path = folder->second.path + '/' + name;
        is_gone ? void(new_folders_.erase(path)) : void(new_folders_.insert(path));
      } else if (is_gone) {
        folder->second.closed.erase(name);
      } else if ((event.mask & IN_CLOSE_WRITE) != 0) {
        folder->second.closed[name] = now;
      }
    }
  }
}

void Scratch::watch_new_folders() {
  drain();
  while (!new_folders_.empty()) {
    const std::string path = new_folders_.extract(new_folders_.begin()).value();
    watch(path);
    each_entry(path, [&](const std::string& name, bool is_folder) {
      if (is_folder) new_folders_.insert(std::string(path).append("/").append(name));
    });
  }
}

void Scratch::search(const std::string& path, Search& state) {
  const Folder& folder = watch(path);
  const bool is_listed = each_entry(path, [&](const std::string& name, bool is_folder) {
    if (--state.budget < 0) return;
    const std::string inner = path + '/' + name;
    if (is_folder) return search(inner, state);
    struct stat status{};
    if (::lstat(in_layer(inner).c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) return;
    const auto closed = folder.closed.find(name);
    if (has_missed_ || is_since(status.st_ctim, state.start) || state.mapped.contains(inner) ||
        (closed != folder.closed.end() && is_since(closed->second, state.start))) {
      state.changes.files.push_back(inner);
    }
  });
  if (!is_listed || state.budget < 0) state.changes.is_whole = false;
}

Scratch::Changes Scratch::changed_since(const timespec& start, const std::string& top) {
  // In this order, so that a file that is unmapped meanwhile is in one or the other.
  Search state{start, mapped_for_writing(), kScratchBudget};
  drain();
  search(top, state);
  search("/dev", state);
  return std::move(state.changes);
}

}  // namespace interlock::sandbox::guest
