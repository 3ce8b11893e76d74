#include "sandbox/workspace/guest_watches.h"

#include "sandbox/tree/tree.h"

namespace interlock::sandbox {

bool GuestWatches::watch(const std::string& path, Labels labels, bool is_file) {
  if (!labels.any()) {
    size_t erased = 0;
    for (Watches& watches : watched_) erased += watches.own.erase(path) + watches.by_name.erase(path);
    if (erased > 0) send_(Frame::of(Message::unwatch, 0, {path}));
    return true;
  }
  Strings fields = {path, std::to_string(labels.data), std::to_string(labels.untrusted)};
  auto& [own, by_name, folders] = watched_[labels.data > 0 ? 1 : 0];
  const std::string folder = folder_of(path);
  const bool has_room = own.size() + folders.size() < 2 * kMaxWatches;
  const bool goes_by_name = is_file && !own.contains(path) && (own.size() >= kMaxWatches || by_name.contains(path));
  if (goes_by_name && (has_room || folders.contains(folder))) {
    if (std::exchange(by_name[path], labels) == labels) return true;
    fields.emplace_back(folders.insert(folder).second ? "1" : "0");
    send_(Frame::of(Message::watch_name, 0, fields));
    return true;
  }
  if (!has_room && !own.contains(path)) return false;
  if (std::exchange(own[path], labels) != labels) send_(Frame::of(Message::watch, 0, fields));
  return true;
}

// init's own watch stays, since it follows a file or folder that is moved. A name is free for another file.
void GuestWatches::gone(const std::string& path) {
  for (auto& [own, by_name, folders] : watched_) {
    if (by_name.contains(path)) send_(Frame::of(Message::unwatch_name, 0, {path}));
    erase_within(own, path);
    erase_within(by_name, path);
    erase_within(folders, path);
  }
}

}  // namespace interlock::sandbox
