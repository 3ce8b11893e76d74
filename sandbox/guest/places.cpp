#include "sandbox/guest/places.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <tuple>

#include "sandbox/channel/provision.h"
#include "sandbox/guest/channel.h"
#include "sandbox/guest/root.h"

namespace interlock::sandbox::guest {
namespace {

// With O_DIRECTORY, gVisor follows a link in spite of O_NOFOLLOW.
Descriptor open_inner(int folder, const std::string& name) {
  Descriptor inner(::openat(folder, name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat status{};
  return inner && ::fstat(inner.get(), &status) == 0 && S_ISDIR(status.st_mode) ? std::move(inner) : Descriptor();
}

std::string by_descriptor(const Descriptor& file) { return "/proc/self/fd/" + std::to_string(file.get()); }

std::pair<std::string, std::string> folder_and_name(const std::string& path) {
  const size_t slash = path.rfind('/');
  return {path.substr(0, slash), path.substr(slash + 1)};
}

}  // namespace

bool Places::is_own(const std::string& folder) const {
  const auto holds = [&](const std::string& mount) { return mount == "/" || (folder + '/').starts_with(mount + '/'); };
  const auto innermost = std::find_if(mounts_.rbegin(), mounts_.rend(), holds);
  return innermost == mounts_.rend() || std::ranges::count(homes_, *innermost) > 0;
}

Descriptor Places::open_folder(const std::string& top, const std::string& path) const {
  Descriptor folder = open_inner(AT_FDCWD, top);
  for (size_t slash = 0, end = 0; folder && slash + 1 < path.size(); slash = end) {
    end = std::min(path.find('/', slash + 1), path.size());
    const std::string name = path.substr(slash + 1, end - slash - 1);
    if (name == "..") return {};
    Descriptor inner = open_inner(folder.get(), name);
    if (!inner && (top != kRoot || is_own(path.substr(0, slash)))) {
      ::unlinkat(folder.get(), name.c_str(), 0);
      ::mkdirat(folder.get(), name.c_str(), 0755);
      inner = open_inner(folder.get(), name);
    }
    folder = std::move(inner);
  }
  return folder;
}

void Places::mount(const std::string& source, const std::string& path) {
  const Descriptor target = open_folder(kRoot, path);
  if (!target || ::mount(source.c_str(), by_descriptor(target).c_str(), nullptr, MS_BIND, nullptr) != 0)
    fail("mount " + path);
  mounts_.push_back(path);
}

// What is written lies in the root's own upper layer, under the same name, where labels are followed.
void Places::add_layer(const std::string& path) {
  const auto is_beneath = [&](const std::string& mount) {
    return (mount + '/').starts_with(path + '/') && mount != path;
  };
  const auto covers = [&](const std::string& layer) { return (path + '/').starts_with(layer + '/'); };
  // A layer would hide the mounts beneath it.
  if (std::ranges::any_of(layers_, covers) || is_own(path) || std::ranges::any_of(mounts_, is_beneath)) return;
  const Descriptor lower = open_folder(kRoot, path);
  if (!lower) return;  // it has been removed on the host
  const Descriptor upper = open_folder(kUpperLayer, path);
  const std::string options = "lowerdir=" + by_descriptor(lower) + ",upperdir=" + by_descriptor(upper);
  if (!upper || ::mount("overlay", by_descriptor(lower).c_str(), "overlay", 0, options.c_str()) != 0)
    fail("mount a layer over " + path);
  layers_.push_back(path);
}

// Commands cannot mount, so they cannot undo this.
void Places::seal(const std::string& path) {
  if (std::ranges::count(mounts_, path) > 0) return;
  const Descriptor folder = open_folder(kRoot, path);
  mount(by_descriptor(folder), path);
  const Descriptor top = open_folder(kRoot, path);
  if (::mount(nullptr, by_descriptor(top).c_str(), nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY, nullptr) != 0)
    fail("protect " + path);
}

Descriptor Places::own_folder(const std::string& path) const {
  return is_own(path) ? open_folder(kRoot, path) : Descriptor();
}

void Places::add_file(const std::string& path, const std::string& content, bool replaces) const {
  const auto [above, name] = folder_and_name(path);
  const Descriptor folder = own_folder(above);
  if (!folder || name.empty()) return;
  if (replaces) ::unlinkat(folder.get(), name.c_str(), 0);
  const Descriptor file(::openat(folder.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                 content.starts_with("#!") ? 0755 : 0644));
  if (file && ::write(file.get(), content.data(), content.size()) < 0) ::unlinkat(folder.get(), name.c_str(), 0);
}

void Places::add_state(const std::string& path, const std::string& content) const {
  const std::string given = path + std::string(kGivenEnding);
  const auto [above, name] = folder_and_name(given);
  const Descriptor folder = own_folder(above);
  const Descriptor file(::openat(folder.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  std::string last(content.size() + 1, '\0');
  const bool is_same = ::read(file.get(), last.data(), last.size()) == std::ssize(content) && last.starts_with(content);
  add_file(path, content, !is_same);
  if (!is_same) add_file(given, content, true);
}

void Places::add_link(const std::string& path, const std::string& target) const {
  const auto [above, name] = folder_and_name(path);
  const Descriptor folder = own_folder(above);
  if (!folder) return;
  std::string old(PATH_MAX, '\0');
  const ssize_t size = ::readlinkat(folder.get(), name.c_str(), old.data(), old.size());
  if (size > 0 && old.substr(0, static_cast<size_t>(size)) == target) return;
  // An empty folder is often the mount point of an earlier sandbox.
  ::unlinkat(folder.get(), name.c_str(), size > 0 ? 0 : AT_REMOVEDIR);
  std::ignore = ::symlinkat(target.c_str(), folder.get(), name.c_str());
}

}  // namespace interlock::sandbox::guest
