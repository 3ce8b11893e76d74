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

Strings git_identity(const std::string& user_home) {
  Strings lines;
  for (const char* name : {"/.config/git/config", "/.gitconfig"}) {
    const Fd file(::open((user_home + name).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    const std::string text = read_all(file.get(), 1 << 20, name).value_or("");
    bool in_section = false;
    for (std::string_view line : split(text, '\n')) {
      line = trim(line);
      if (line.starts_with('[')) in_section = lower(line) == "[user]";
      const std::string key = lower(trim(line.substr(0, line.find('='))));
      if (in_section && (key == "name" || key == "email") && !contains(line, '\0') && line.size() <= PATH_MAX)
        lines.emplace_back(line);
    }
  }
  return lines;
}

Result<Strings> mappable_files() {
  TRY_SET(const std::string pid, read_file(kPidFile, 32));
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(fmt::format("/proc/{}/fd", pid).c_str()), ::closedir);
  if (!listing) return system_failure("list", "gVisor's open files");
  const std::string workspace = fmt::format("{}/0/", kSlotsPath);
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
    if (const size_t at = path.find(workspace); at != path.npos) paths.emplace_back(path.substr(at + workspace.size()));
  }
  return paths;
}

}  // namespace interlock::sandbox::warden
