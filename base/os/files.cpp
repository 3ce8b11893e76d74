#include "base/os/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "base/os/path_overlay.h"
#include "base/text/decode.h"
#include "base/text/path.h"

namespace interlock {
namespace {

Result<Fd> create_with(const std::string& path, std::string_view bytes) {
  Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!file || !write_all(file.get(), bytes)) return system_failure("write", path);
  return file;
}

// Walks `path` from `folder` as the kernel would. `links` counts down, so that a loop ends.
std::string resolve_from(std::string folder, std::string_view path, int& links) {
  if (path.starts_with('/')) folder = "/";
  std::array<char, PATH_MAX> target;
  for (const std::string_view name : split(path, '/')) {
    if (name.empty() || name == ".") continue;
    if (name == "..") {
      folder.resize(std::max<size_t>(folder.rfind('/'), 1));
      continue;
    }
    if (folder != "/") folder += '/';
    folder += name;
    if (links == 0 || folder.size() >= target.size()) continue;
    const ssize_t size = ::readlink(PathOverlay::on_disk(folder).c_str(), target.data(), target.size());
    if (size > 0) folder = resolve_from(parent_path(folder), std::string_view(target.data(), size), --links);
  }
  return folder;
}

bool is_own_resolution(const std::string& path) {
  return path.starts_with('/') && !contains(path, '\0') && normal_path(path) == path &&
         open_without_links(path, O_PATH);
}

}  // namespace

Fd::~Fd() {
  if (fd_ >= 0) ::close(fd_);
}

Result<std::string> read_file(const std::string& path, size_t limit) {
  const Fd file(::open(PathOverlay::target_of(path).c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return system_failure("read", path);
  return read_all(file.get(), limit, path);
}

Result<std::string> read_text_file(const std::string& path, size_t limit) {
  TRY_SET(const std::string bytes, read_file(path, limit));
  return decode_text(bytes, path);
}

Result<std::string> read_all(int fd, size_t limit, std::string_view name) {
  std::string bytes;
  std::array<char, 16384> buffer;
  while (bytes.size() <= limit) {
    const ssize_t size = ::read(fd, buffer.data(), buffer.size());
    if (size == 0) return bytes;
    if (size > 0) bytes.append(buffer.data(), size);
    if (size < 0 && errno != EINTR) return system_failure("read", name);
  }
  return invalid("{} is larger than the limit of {} bytes", name, limit);
}

Result<void> write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size = ::write(fd, bytes.data(), bytes.size());
    if (size >= 0) bytes.remove_prefix(size);
    if (size < 0 && errno != EINTR) return system_failure("write", "output");
  }
  return {};
}

Result<void> write_file(const std::string& path, std::string_view bytes) {
  TRY(create_with(path, bytes));
  return {};
}

Result<void> write_file_durably(const std::string& path, std::string_view bytes) {
  const std::string draft = path + ".new";
  TRY_SET(const Fd file, create_with(draft, bytes));
  if (::fsync(file.get()) != 0 || ::rename(draft.c_str(), path.c_str()) != 0) return system_failure("write", path);
  // The new name is durable only once its folder is.
  const Fd folder(::open(parent_path(path).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder || ::fsync(folder.get()) != 0) return system_failure("sync the folder of", path);
  return {};
}

Fd open_without_links(const std::string& path, int flags) {
  if (std::optional<Fd> overlaid = PathOverlay::open(path, flags)) return std::move(*overlaid);
  open_how how{.flags = static_cast<uint64_t>(flags | O_CLOEXEC), .resolve = RESOLVE_NO_SYMLINKS};
  return Fd(static_cast<int>(::syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof(how))));
}

bool exists(const std::string& path) {
  struct stat status{};
  return ::lstat(PathOverlay::name_of(path).c_str(), &status) == 0;
}

bool is_folder(const std::string& path) {
  struct stat status{};
  return ::stat(PathOverlay::target_of(path).c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

Strings list_folder(const std::string& path, size_t limit) {
  Strings names;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir(PathOverlay::target_of(path).c_str()), ::closedir);
  while (folder && names.size() < limit) {
    const dirent* entry = ::readdir(folder.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::ranges::sort(names);
  return names;
}

Result<void> make_folders(const std::string& path) {
  if (is_folder(path)) return {};
  if (const std::string parent = parent_path(path); parent != path) TRY(make_folders(parent));
  if (::mkdir(path.c_str(), 0700) != 0 && !(errno == EEXIST && is_folder(path))) return system_failure("create", path);
  return {};
}

Result<std::string> make_scratch_folder(std::string_view prefix) {
  const char* parent = std::getenv("TMPDIR");
  std::string path = fmt::format("{}/{}-XXXXXX", parent != nullptr && *parent != '\0' ? parent : "/tmp", prefix);
  if (::mkdtemp(path.data()) == nullptr) return system_failure("create", path);
  return resolve_path(path);
}

void remove_tree(const std::string& path) {
  const auto remove = [](const char* name, const struct stat*, int, FTW*) {
    std::remove(name);
    return 0;
  };
  ::nftw(path.c_str(), remove, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

std::string resolve_path(std::string_view path) {
  // Most paths exist and have no link, which one system call can tell where the walk takes one for each name.
  if (std::string whole(path); is_own_resolution(whole)) return whole;
  int links = 40;  // the kernel's own limit
  return resolve_from(path.starts_with('/') ? "/" : current_folder(), path, links);
}

std::string current_folder() {
  std::array<char, PATH_MAX> buffer;
  return ::getcwd(buffer.data(), buffer.size()) != nullptr ? buffer.data() : "/";
}

}  // namespace interlock
