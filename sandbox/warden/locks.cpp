#include "sandbox/warden/locks.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/os/files.h"

namespace interlock::sandbox::warden {

static bool has_lock(const std::string& path) {
  // Opening a pipe or a device could disturb whoever uses it.
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  const Fd file = open_without_links(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  if (!file) return false;
  struct flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (::fcntl(file.get(), F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK) return true;
  // The other kind of lock cannot be asked about, and /proc/locks takes milliseconds to read.
  return ::flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

bool is_locked_on_host(const std::string& path) {
  for (const std::string_view suffix : {"-wal", "-shm", "-journal"}) {
    if (path.ends_with(suffix) && has_lock(path.substr(0, path.size() - suffix.size()))) return true;
  }
  return has_lock(path);
}

}  // namespace interlock::sandbox::warden
