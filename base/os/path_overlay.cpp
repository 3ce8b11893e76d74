#include "base/os/path_overlay.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "base/text/path.h"

namespace interlock {
namespace {

thread_local const PathOverlay* current_overlay = nullptr;

}  // namespace

PathOverlay::PathOverlay(std::string_view path, int folder) : path_(path), folder_(folder), outer_(current_overlay) {
  if (folder >= 0) current_overlay = this;
}

PathOverlay::~PathOverlay() { current_overlay = outer_; }

std::string PathOverlay::on_disk(const std::string& resolved) {
  const PathOverlay* overlay = current_overlay;
  if (overlay == nullptr || !is_within(resolved, overlay->path_)) return resolved;
  return fmt::format("/proc/self/fd/{}/.{}", overlay->folder_,
                     std::string_view(resolved).substr(overlay->path_.size()));
}

std::string PathOverlay::target_of(const std::string& path) {
  return current_overlay == nullptr ? path : on_disk(resolve_path(path));
}

std::string PathOverlay::name_of(const std::string& path) {
  const std::string_view name = file_name(path);
  if (current_overlay == nullptr || name.empty() || name == "." || name == "..") return target_of(path);
  return on_disk(join_path(resolve_path(parent_path(path)), name));
}

std::optional<Fd> PathOverlay::open(const std::string& path, int flags) {
  const PathOverlay* overlay = current_overlay;
  if (overlay == nullptr || !path.starts_with('/')) return {};
  const std::string normal = normal_path(path);
  if (!is_within(normal, overlay->path_)) return {};
  // A ".." may have stepped back over a link.
  if (normal != path && resolve_path(path) != normal) {
    errno = ELOOP;
    return Fd();
  }
  return open_beneath(overlay->folder_, "." + normal.substr(overlay->path_.size()), flags);
}

Fd open_beneath(int folder, const std::string& path, int flags) {
  open_how how{.flags = static_cast<uint64_t>(flags | O_CLOEXEC), .resolve = RESOLVE_NO_SYMLINKS | RESOLVE_BENEATH};
  return Fd(static_cast<int>(::syscall(SYS_openat2, folder, path.empty() ? "." : path.c_str(), &how, sizeof(how))));
}

}  // namespace interlock
