#include "sandbox/warden/lookups.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <memory>

#include "sandbox/channel/protocol.h"
#include "sandbox/warden/bundle.h"

namespace interlock::sandbox::warden {

Result<Strings> mappable_files() {
  TRY_SET(const std::string pid, read_file(kPidFile, 32));
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(fmt::format("/proc/{}/fd", pid).c_str()), ::closedir);
  if (!listing) return system_failure("list", "gVisor's open files");
  const std::string slots = fmt::format("{}/", kSlotsPath);
  Strings paths;
  std::array<char, PATH_MAX> target;
  for (const dirent* entry = nullptr; (entry = ::readdir(listing.get())) != nullptr;) {
    // The link's own mode says how the file was opened.
    struct stat link{};
    if (::fstatat(::dirfd(listing.get()), entry->d_name, &link, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISLNK(link.st_mode) ||
        (link.st_mode & S_IRUSR) == 0 || (link.st_mode & S_IWUSR) == 0) {
      continue;
    }
    const ssize_t size = ::readlinkat(::dirfd(listing.get()), entry->d_name, target.data(), target.size());
    if (size < 0 && errno != ENOENT) return system_failure("name", "one of gVisor's open files");
    const std::string_view path(target.data(), std::max<ssize_t>(size, 0));
    if (const size_t at = path.find(slots); at != path.npos) paths.emplace_back(path.substr(at + slots.size()));
  }
  return paths;
}

}  // namespace interlock::sandbox::warden
