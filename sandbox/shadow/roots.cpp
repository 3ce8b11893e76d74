#include "sandbox/shadow/roots.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "base/os/path_overlay.h"

namespace interlock::sandbox::shadow {

std::string_view Roots::root_of(const std::string& path) const {
  for (auto folder = folders_.rbegin(); folder != folders_.rend(); ++folder) {
    if (is_within(path, folder->first)) return folder->first;
  }
  return {};
}

Fd Roots::open(const std::string& path, int flags) const {
  const auto root = folders_.find(root_of(path));
  if (root == folders_.end()) return errno = EXDEV, Fd();
  // Even "." cannot be looked up in a folder that has lost its modes.
  if (path == root->first) return Fd(::open(path_to(root->second).c_str(), (flags & ~O_NOFOLLOW) | O_CLOEXEC));
  return open_beneath(root->second.get(), path.substr(root->first.size() + (root->first == "/" ? 0 : 1)), flags);
}

FileState Roots::look(const std::string& path) const {
  const Fd file = open(path, O_PATH | O_NOFOLLOW);
  if (!file) return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? FileState::none() : FileState();
  FileState state = FileState::of(file.get());
  if (state.kind != FileState::Kind::link) return state;
  std::array<char, PATH_MAX> target;
  const ssize_t size = ::readlinkat(file.get(), "", target.data(), target.size());
  if (size < 0) return {};
  state.target.assign(target.data(), size);
  return state;
}

Strings Roots::list(const std::string& folder) const {
  const Fd opened = open(folder, O_PATH | O_DIRECTORY);
  return opened ? list_folder(path_to(opened), SIZE_MAX) : Strings();
}

Fd Roots::open_regular(const std::string& path) const {
  Fd file = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  return file && FileState::of(file.get()).is_file() ? std::move(file) : Fd();
}

std::optional<std::string> Roots::read(const std::string& path, size_t limit) const {
  const Fd file = open_regular(path);
  if (!file) return {};
  Result<std::string> bytes = read_all(file.get(), limit, path);
  return bytes ? std::optional(std::move(*bytes)) : std::nullopt;
}

}  // namespace interlock::sandbox::shadow
