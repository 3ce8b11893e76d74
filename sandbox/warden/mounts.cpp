#include "sandbox/warden/mounts.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <mutex>
#include <set>

#include "base/text/path.h"
#include "sandbox/channel/protocol.h"
#include "sandbox/warden/image.h"

namespace interlock::sandbox::warden {
namespace {

constexpr size_t kMaxSlots = 80;
constexpr int64_t kMaxFilledBytes = 64 << 10;
constexpr int64_t kPlaceholderBytes = 8 << 20;  // half of the stage
const std::string kRoot = kBundle + "/root";
const std::string kImage = kRoot + kImagePath;
const std::string kEmptyFile = kStage + "/empty-file";
const std::string kEmptyFolder = kStage + "/empty-folder";

std::string name_of(const Fd& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

std::string beneath(const std::string& folder, const std::string& path) {
  return path.substr(std::min(folder.size() + (folder == "/" ? 0 : 1), path.size()));
}

// The monitor's thread reads these.
std::mutex covered_mutex;
std::set<std::string> covered_paths;
bool pins_folders = true;

bool is_mount(const std::string& path) {
  struct statx status{};
  ::statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, 0, &status);
  return (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

// `replacement` is what takes its place; empty to keep it, read-only.
Result<void> cover_in(const std::string& top, const std::string& path, const std::string& replacement) {
  const Fd file = open_without_links(join_path(top, path), O_PATH);
  if (!file && (errno == ENOENT || errno == ELOOP || errno == ENOTDIR || errno == EACCES)) return {};
  if (!file) return system_failure("open", path);
  {
    const std::lock_guard lock(covered_mutex);
    covered_paths.insert(join_path(top, path));
  }
  for (size_t slash = path.find('/'); pins_folders && slash != path.npos; slash = path.find('/', slash + 1)) {
    const std::string above = join_path(top, path.substr(0, slash));
    const Fd folder = open_without_links(above, O_PATH);
    if (!folder) return system_failure("open", above);
    if (!is_mount(above)) TRY(mount_copy(name_of(folder), name_of(folder), true));
  }
  const Fd target = open_without_links(join_path(top, path), O_PATH);
  if (!target) return system_failure("open", path);
  return mount_copy(replacement.empty() ? name_of(target) : replacement, name_of(target), false);
}

// A small one holds blank lines, which most programs read as they would an empty file.
Result<void> make_placeholder(const std::string& path, const Placeholder& wanted, int64_t& room) {
  constexpr int64_t kPageBytes = 4096;
  TRY(make_folders(parent_path(path)));
  // A submodule has a mode of its own.
  if (!S_ISREG(wanted.mode) && !S_ISLNK(wanted.mode)) return make_folder(path);
  if (S_ISLNK(wanted.mode))
    return ::symlink(wanted.link.c_str(), path.c_str()) == 0 ? Result<void>() : system_failure("link", path);
  const bool is_filled = wanted.size <= kMaxFilledBytes && room >= wanted.size + kPageBytes;
  room -= is_filled ? wanted.size + kPageBytes : 0;
  TRY(write_file(path, std::string(is_filled ? wanted.size : 0, '\n')));
  const std::array<timespec, 2> times = {{{wanted.time, 0}, {wanted.time, 0}}};
  if (::truncate(path.c_str(), wanted.size) != 0 || ::chmod(path.c_str(), wanted.mode & ACCESSPERMS) != 0 ||
      ::utimensat(AT_FDCWD, path.c_str(), times.data(), 0) != 0) {
    return system_failure("make", path);
  }
  return {};
}

Result<std::string> replacement_for(const Cover& cover, bool hides_folder) {
  static int count = 0;
  static int64_t room = kPlaceholderBytes;
  const auto fits = [&](const Placeholder& one) { return one.path.empty() != hides_folder; };
  if (std::ranges::none_of(cover.placeholders, fits)) return hides_folder ? kEmptyFolder : kEmptyFile;
  std::string top = fmt::format("{}/placeholders/{}", kStage, ++count);
  for (const Placeholder& one : cover.placeholders) {
    if (fits(one)) TRY(make_placeholder(hides_folder ? top + '/' + one.path : top, one, room));
  }
  return top;
}

// A folder within a mount can be mounted by itself only once the whole is attached.
Result<void> attach_storage(const Fd& storage, const std::string& folder) {
  const std::string whole = kStage + "/storage";
  TRY(make_folder(whole));
  if (::move_mount(storage.get(), "", AT_FDCWD, whole.c_str(), MOVE_MOUNT_F_EMPTY_PATH) != 0)
    return system_failure("mount", "the agent's storage");
  return mount_copy(join_path(whole, folder), kSlots + "/0", true);
}

}  // namespace

Result<void> make_folder(const std::string& path) {
  if (::mkdir(path.c_str(), 0755) != 0 && errno != EEXIST) return system_failure("create", path);
  return {};
}

// The copy is made read-only before it is put in place: mounts spread to the sandbox's namespace, but later changes
// to them do not.
Result<void> mount_copy(const std::string& source, const std::string& target, bool writable) {
  const Fd tree(::open_tree(AT_FDCWD, source.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE));
  mount_attr attributes{.attr_set = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | (writable ? 0U : MOUNT_ATTR_RDONLY),
                        .propagation = MS_PRIVATE};
  if (!tree || ::mount_setattr(tree.get(), "", AT_EMPTY_PATH | AT_RECURSIVE, &attributes, sizeof(attributes)) != 0 ||
      ::move_mount(tree.get(), "", AT_FDCWD, target.c_str(), MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_SYMLINKS) != 0) {
    return system_failure("mount", resolve_path(source));
  }
  return {};
}

Result<void> build_bundle_root(const Sources& sources, const std::string& home) {
  if (::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0 ||
      ::mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr) != 0 ||
      ::mount("tmpfs", kStage.c_str(), "tmpfs", MS_NOSUID | MS_NODEV, "mode=755,size=16m") != 0) {
    return system_failure("set up", "the sandbox's mounts");
  }
  for (const std::string& folder : {kBundle, kRoot, kImage, kSlots, kEmptyFolder}) TRY(make_folder(folder));
  for (const char* name : {"/proc", "/sys", "/dev", "/tmp", "/new", "/scratch", kSlotsPath})
    TRY(make_folder(kRoot + name));
  for (size_t slot = 0; slot < kMaxSlots; ++slot) TRY(make_folder(fmt::format("{}/{}", kSlots, slot)));
  TRY(write_file(kEmptyFile, ""));
  TRY(make_folder(kSlots + kFillerFolder));
  for (int name = 0; name < kFillerFiles; ++name) {
    const std::string path = fmt::format("{}{}/{}", kSlots, kFillerFolder, name);
    if (::link(kEmptyFile.c_str(), path.c_str()) != 0) return system_failure("make", path);
  }
  TRY(write_file(kRoot + "/interlock-init", ""));
  TRY(mount_copy(name_of(sources.init), kRoot + "/interlock-init", false));
  TRY(sources.image ? mount_copy(name_of(sources.image), kImage, false) : build_host_image(kImage));
  if (!sources.image && is_within(home, "/usr")) TRY(mount_copy(kEmptyFolder, kImage + home, false));
  // So that what is mounted in a slot later reaches the running sandbox.
  if (::mount(kSlots.c_str(), kSlots.c_str(), nullptr, MS_BIND, nullptr) != 0 ||
      ::mount(nullptr, kSlots.c_str(), nullptr, MS_SHARED, nullptr) != 0) {
    return system_failure("share", kSlots);
  }
  return {};
}

Result<void> attach(uint32_t slot, const std::string& path, bool is_writable, const std::string& home,
                    const Fd& storage) {
  if (slot >= kMaxSlots) return invalid("a sandbox takes at most {} folders; list fewer in `folders`", kMaxSlots);
  if (storage) return attach_storage(storage, path);
  const Fd folder = open_without_links(path, O_RDONLY | O_DIRECTORY);
  if (!folder) return system_failure("open the folder", path);
  const std::string place = fmt::format("{}/{}", kSlots, slot);
  TRY(mount_copy(name_of(folder), place, is_writable));
  return is_within(home, path) ? cover_in(place, beneath(path, home), kEmptyFolder) : Result<void>();
}

void leave_folders_unpinned() { pins_folders = false; }

bool holds_cover(const std::string& path) {
  const std::lock_guard lock(covered_mutex);
  for (auto one = covered_paths.lower_bound(path + '/'); one != covered_paths.end() && is_within(*one, path); ++one) {
    if (is_mount(*one)) return true;
  }
  return is_mount(path);
}

Result<void> cover(const Cover& wanted) {
  const std::string top = fmt::format("{}/{}", kSlots, wanted.slot);
  if (wanted.kind == Cover::Kind::read_only) return cover_in(top, wanted.path, "");
  const std::string path = join_path(top, wanted.path);
  if (wanted.kind == Cover::Kind::lifted) {
    const Fd folder = open_without_links(parent_path(path), O_PATH);
    const std::string name = join_path(name_of(folder), file_name(path));
    while (folder && ::umount2(name.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW) == 0) continue;
    return {};
  }
  TRY_SET(const std::string replacement, replacement_for(wanted, is_folder(path)));
  return cover_in(top, wanted.path, replacement);
}

}  // namespace interlock::sandbox::warden
