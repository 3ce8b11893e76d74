#include "sandbox/guest/watcher.h"

#include <sys/inotify.h>

#include <cerrno>

#include "sandbox/guest/channel.h"
#include "sandbox/guest/root.h"

namespace interlock::sandbox::guest {
namespace {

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

int Watcher::add(const std::string& path, const std::string& name, Labels labels) {
  const int id = ::inotify_add_watch(inotify_.get(), path.c_str(), kEvents);
  // A file that has just been moved is sent again under its new name.
  if (id < 0 && errno != ENOENT && errno != ENOTDIR) unwatched_.add(labels);
  if (id < 0) return -1;
  watched_[id].name = name;
  watched_[id].labels.add(labels);
  highest_.add(labels);
  return id;
}

void Watcher::watch(const std::string& path, Labels labels) { add(place_of(path), path, labels); }

void Watcher::watch_name(const std::string& path, Labels labels, bool is_new_folder) {
  const auto [folder, name] = parts_of(path);
  if (is_new_folder) folders_[folder] = add(place_of(folder), folder, {});
  const auto watched = folders_.contains(folder) ? watched_.find(folders_[folder]) : watched_.end();
  if (watched == watched_.end()) return watch(path, labels);
  watched->second.files[name] = labels;
  highest_.add(labels);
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
  watched_[id].labels = {};
  if (watched_[id].files.empty() && ::inotify_rm_watch(inotify_.get(), id) == 0) watched_.erase(id);
}

void Watcher::watch_scratch(const Scratch::Changes& changes, Labels labels) {
  for (const std::string& path : changes.files) add(kRoot + path, path, labels);
  if (!changes.is_whole) unwatched_.add(labels);
}

void Watcher::begin_command() {
  check();
  opens_ = {};
}

void Watcher::report(const std::string& name, Labels labels) {
  const bool rises = labels.exceeds(opens_.highest());
  const std::optional<std::string> told = opens_.note(name, labels);
  if (!told && repeats_ && !name.empty() && repeated_.insert(name).second)
    untold_.push_back(
        Frame::of(Message::opened, 0, {name, std::to_string(labels.data), std::to_string(labels.untrusted), "1"}));
  if (!told) return;
  // What changes the labels goes first, in case the sandbox does not live to tell the rest.
  untold_.insert(rises ? untold_.begin() : untold_.end(),
                 Frame::of(Message::opened, 0, {*told, std::to_string(labels.data), std::to_string(labels.untrusted)}));
}

// A watch on a folder names the file in it.
void Watcher::handle(const Watched& watched, uint32_t mask, const std::string& inside) {
  if ((mask & IN_ISDIR) != 0 || (mask & (IN_OPEN | IN_MOVED_FROM)) == 0) return;
  Labels labels = (mask & IN_OPEN) != 0 ? watched.labels : Labels();
  if (const auto named = watched.files.find(inside); named != watched.files.end()) labels.add(named->second);
  if (labels.any()) report(watched.name + (watched.name.empty() || inside.empty() ? "" : "/") + inside, labels);
}

Labels Watcher::check() {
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
    repeated_.erase(untold_.front().fields(1)[0]);
    untold_.pop_front();
  }
  return opens_.highest();
}

}  // namespace interlock::sandbox::guest
