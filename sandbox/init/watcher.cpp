#include "sandbox/init/watcher.h"

#include <dirent.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include <cerrno>
#include <tuple>

#include "sandbox/init/channel.h"
#include "sandbox/init/root.h"

namespace interlock::sandbox::init {
namespace {

constexpr int kScratchBudget = 20000;
constexpr size_t kMaxNameBytes = 1024;
constexpr uint32_t kEvents = IN_OPEN | IN_DONT_FOLLOW;

std::string in_workspace(const std::string& path) { return kSlotsPath + ("/0/" + path); }

}  // namespace

Watcher::Watcher() : inotify_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  if (!inotify_) fail("watch files");
}

void Watcher::add(const std::string& path, const std::string& name, Marks marks) {
  const int id = ::inotify_add_watch(inotify_.get(), path.c_str(), kEvents);
  // A file that has just been moved is sent again under its new name.
  if (id < 0 && errno != ENOENT && errno != ENOTDIR) unwatched_.add(marks);
  if (id < 0) return;
  watched_[id] = {name.substr(0, kMaxNameBytes), marks.add(watched_[id].marks)};
  highest_.add(marks);
}

void Watcher::watch(const std::string& path, Marks marks) { add(in_workspace(path), path, marks); }

void Watcher::unwatch(const std::string& path) {
  check();  // opens up to now still count
  const int id = ::inotify_add_watch(inotify_.get(), in_workspace(path).c_str(), kEvents);
  if (id >= 0 && ::inotify_rm_watch(inotify_.get(), id) == 0) watched_.erase(id);
}

// Returns false if the budget ran out.
bool Watcher::watch_changed(const std::string& folder, const timespec& start, Marks marks, int& budget) {
  // Only the writable layer is walked. /dev is a folder of the scratch space itself.
  const std::string real = (folder.starts_with("/dev") ? kScratch : kUpperLayer) + folder;
  DIR* listing = ::opendir(real.c_str());
  if (listing == nullptr) return errno == ENOENT;
  bool whole = true;
  for (const dirent* entry = nullptr; whole && (entry = ::readdir(listing)) != nullptr;) {
    const std::string name = std::string("/") + entry->d_name;
    struct stat status{};
    if (name == "/." || name == "/..") continue;
    if (--budget < 0) {
      whole = false;
    } else if (entry->d_type == DT_DIR) {
      whole = watch_changed(folder + name, start, marks, budget);
    } else if (::lstat((real + name).c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
               std::tie(status.st_ctim.tv_sec, status.st_ctim.tv_nsec) >= std::tie(start.tv_sec, start.tv_nsec)) {
      const std::string path = folder + name;
      add(kRoot + path, path, marks);
    }
  }
  ::closedir(listing);
  return whole;
}

void Watcher::watch_scratch(const timespec& start, Marks marks) {
  int budget = kScratchBudget;
  // An installation writes thousands of files that are merely untrusted, as its session already is.
  const bool whole =
      watch_changed(marks.data > 0 ? "" : "/tmp", start, marks, budget) && watch_changed("/dev", start, marks, budget);
  if (!whole) unwatched_.add(marks);
}

void Watcher::begin_command() {
  check();
  reported_ = {};
}

void Watcher::report(const std::string& name, Marks marks) {
  if (!marks.exceeds(reported_)) return;
  reported_.add(marks);
  ++unanswered_;
  send(Frame::of(Message::opened, 0, {name, std::to_string(marks.data), std::to_string(marks.untrusted)}));
}

Marks Watcher::check() {
  report("", unwatched_);
  bool ended = false;
  for (std::string events; highest_.any() && !(events = read_some(inotify_.get(), ended)).empty();) {
    inotify_event event{};
    for (size_t at = 0; at + sizeof(event) <= events.size(); at += sizeof(event) + event.len) {
      std::memcpy(&event, &events[at], sizeof(event));
      const auto file = watched_.find(event.wd);
      if ((event.mask & IN_Q_OVERFLOW) != 0) report("", highest_);
      if (file == watched_.end()) continue;
      // A watch on a folder names the file in it.
      const std::string inside = event.len > 0 ? std::string("/") + &events[at + sizeof(event)] : "";
      if ((event.mask & (IN_OPEN | IN_ISDIR)) == IN_OPEN) report(file->second.name + inside, file->second.marks);
      if ((event.mask & IN_IGNORED) != 0) watched_.erase(file);
    }
  }
  if (ended) fail("read the file watches");
  return reported_;
}

}  // namespace interlock::sandbox::init
