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
constexpr uint32_t kEvents = IN_OPEN | IN_MOVED_FROM | IN_DONT_FOLLOW;

// Its folder, which is empty for the workspace itself, and its own name.
std::pair<std::string, std::string> parts_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  return {path.substr(0, slash == path.npos ? 0 : slash), path.substr(slash + 1)};
}

}  // namespace

Watcher::Watcher() : inotify_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  if (!inotify_) fail("watch files");
}

std::string Watcher::place_of(const std::string& path) const {
  for (const auto& [slot, folder] : mounts_) {
    if ((path + '/').starts_with(folder == "/" ? folder : folder + '/') && slot != 0)
      return kSlotsPath + ('/' + std::to_string(slot) + '/' + path.substr(folder.size()));
  }
  return kSlotsPath + ("/0/" + path);
}

int Watcher::add(const std::string& path, const std::string& name, Marks marks) {
  const int id = ::inotify_add_watch(inotify_.get(), path.c_str(), kEvents);
  // A file that has just been moved is sent again under its new name.
  if (id < 0 && errno != ENOENT && errno != ENOTDIR) unwatched_.add(marks);
  if (id < 0) return -1;
  watched_[id].name = name;
  watched_[id].marks.add(marks);
  highest_.add(marks);
  return id;
}

void Watcher::watch(const std::string& path, Marks marks) { add(place_of(path), path, marks); }

void Watcher::watch_name(const std::string& path, Marks marks, bool is_new_folder) {
  const auto [folder, name] = parts_of(path);
  if (is_new_folder) folders_[folder] = add(place_of(folder), folder, {});
  const auto watched = folders_.contains(folder) ? watched_.find(folders_[folder]) : watched_.end();
  if (watched == watched_.end()) return watch(path, marks);
  watched->second.files[name] = marks;
  highest_.add(marks);
}

void Watcher::unwatch_name(const std::string& path) {
  check();  // opens up to now still count
  const auto [folder, name] = parts_of(path);
  const auto above = folders_.contains(folder) ? watched_.find(folders_[folder]) : watched_.end();
  if (above != watched_.end()) above->second.files.erase(name);
}

void Watcher::unwatch(const std::string& path) {
  unwatch_name(path);
  const int id = ::inotify_add_watch(inotify_.get(), place_of(path).c_str(), kEvents);
  if (id < 0) return;
  watched_[id].marks = {};
  if (watched_[id].files.empty() && ::inotify_rm_watch(inotify_.get(), id) == 0) watched_.erase(id);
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
  opens_ = {};
}

void Watcher::report(const std::string& name, Marks marks) {
  const bool rises = marks.exceeds(opens_.highest());
  const std::optional<std::string> told = opens_.note(name, marks);
  if (!told) return;
  // What changes the labels goes first, in case the sandbox does not live to tell the rest.
  untold_.insert(rises ? untold_.begin() : untold_.end(),
                 Frame::of(Message::opened, 0, {*told, std::to_string(marks.data), std::to_string(marks.untrusted)}));
}

// A watch on a folder names the file in it.
void Watcher::handle(const Watched& watched, uint32_t mask, const std::string& inside) {
  if ((mask & IN_ISDIR) != 0 || (mask & (IN_OPEN | IN_MOVED_FROM)) == 0) return;
  Marks marks = (mask & IN_OPEN) != 0 ? watched.marks : Marks();
  if (const auto named = watched.files.find(inside); named != watched.files.end()) marks.add(named->second);
  if (marks.any()) report(watched.name + (watched.name.empty() || inside.empty() ? "" : "/") + inside, marks);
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
      handle(file->second, event.mask, event.len > 0 ? &events[at + sizeof(event)] : "");
      if ((event.mask & IN_IGNORED) != 0) watched_.erase(file);
    }
  }
  if (ended) fail("read the file watches");
  for (; !untold_.empty() && unanswered_ < kMaxUnanswered; ++unanswered_) {
    send(untold_.front());
    untold_.pop_front();
  }
  return opens_.highest();
}

}  // namespace interlock::sandbox::init
