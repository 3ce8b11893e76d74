#include "rules/facts/folder_walk.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <deque>
#include <memory>

#include "base/os/path_overlay.h"

namespace interlock::rules {
namespace {

FolderWalk::Entry::Kind kind_of_entry(DIR* folder, const dirent& entry) {
  unsigned type = entry.d_type;
  struct stat status{};
  if (type == DT_UNKNOWN && ::fstatat(::dirfd(folder), entry.d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
    type = IFTODT(status.st_mode);
  if (type == DT_DIR) return FolderWalk::Entry::Kind::folder;
  return type == DT_LNK ? FolderWalk::Entry::Kind::link : FolderWalk::Entry::Kind::file;
}

}  // namespace

bool FolderWalk::spend() {
  if (entries_left_ % 64 == 0 && std::chrono::steady_clock::now() > deadline_) entries_left_ = 0;
  if (entries_left_ > 0) --entries_left_;
  return entries_left_ > 0;
}

bool FolderWalk::walk(const std::string& folder, const Visit& visit) {
  for (std::deque<std::string> folders = {folder}; !folders.empty(); folders.pop_front()) {
    const std::unique_ptr<DIR, int (*)(DIR*)> open(::opendir(PathOverlay::target_of(folders.front()).c_str()),
                                                   ::closedir);
    if (!open) {
      if (errno == ENOENT || errno == ENOTDIR || errno == EACCES || errno == EPERM || errno == ELOOP ||
          errno == ENAMETOOLONG)
        continue;
      outcome_ = system_failure("look through", folders.front());
      return false;
    }
    std::string path = folders.front() == "/" ? "/" : folders.front() + "/";
    const size_t prefix = path.size();
    while (true) {
      errno = 0;
      const dirent* entry = ::readdir(open.get());
      if (entry == nullptr) break;
      const std::string_view name = entry->d_name;
      if (name == "." || name == "..") continue;
      if (!spend()) return false;
      path.replace(prefix, std::string::npos, name);
      const Entry found{path, kind_of_entry(open.get(), *entry), entry->d_ino};
      const Next next = visit(found);
      if (next == Next::stop) return true;
      if (next == Next::enter && found.kind == Entry::Kind::folder) folders.push_back(path);
    }
    if (errno != EIO) continue;
    outcome_ = system_failure("look through", folders.front());
    return false;
  }
  return true;
}

}  // namespace interlock::rules
