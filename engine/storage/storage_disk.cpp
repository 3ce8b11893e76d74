#include "engine/storage/storage_disk.h"

#include <fcntl.h>
#include <ftw.h>
#include <sys/mount.h>
#include <sys/statvfs.h>

#include <cstdio>

#include "base/os/diagnostics.h"
#include "base/os/user.h"
#include "base/text/path.h"
#include "sandbox/storage/tree_writer.h"

namespace interlock::engine {
namespace {

using sandbox::Volume;

// An image has one inode for this many bytes.
constexpr int64_t kBytesPerInode = 8192;

struct Bulk {
  int64_t bytes = 0;
  int64_t entries = 0;
};

Bulk bulk_of(const std::string& folder) {
  thread_local Bulk bulk;
  bulk = {};
  const auto count = [](const char*, const struct stat* status, int type, FTW*) {
    if (type != FTW_NS) bulk = {bulk.bytes + status->st_blocks * 512, bulk.entries + 1};
    return 0;
  };
  ::nftw(folder.c_str(), count, 16, FTW_PHYS | FTW_MOUNT);
  return bulk;
}

// Unlike remove_tree, rm copes with any depth and with a tree that changes, and says what it could not remove.
Result<void> remove_plain_folder(const std::string& folder) {
  if (!exists(folder)) return {};
  if (::geteuid() != 0) std::ignore = sandbox::run_system_program({"chmod", "-R", "u+rwX", "--", folder});
  TRY(sandbox::run_system_program({"rm", "-rf", "--one-file-system", "--", folder}));
  return audit::sync_path(parent_path(folder));
}

Result<void> open_plain(const std::string& folder, uid_t user, OpenStorage& open) {
  TRY(make_folders(folder));
  open.storage.folder = open_without_links(folder, O_RDONLY | O_DIRECTORY);
  if (!open.storage.folder) return system_failure("open", folder);
  const bool is_root = ::geteuid() == 0;
  if (is_root && ::fchown(open.storage.folder.get(), user, User::of(user).gid) != 0)
    return system_failure("hand over", folder);
  open.storage.path = is_root ? "." : folder;
  return {};
}

Result<void> open_image(const std::string& image, const StoragePlan& plan, OpenStorage& open) {
  TRY_SET(open.volume, Volume::unlock(image, *plan.key));
  TRY_SET(open.storage.folder, open.volume->open_folder(plan.row.agent.user));
  open.storage.path = Volume::kFolder;
  return {};
}

Result<void> move_in(const std::string& folder, uid_t user, const Fd& target, const std::atomic<bool>& give_up) {
  const Fd source = open_without_links(folder, O_RDONLY | O_DIRECTORY);
  if (!source) return system_failure("open", folder);
  sandbox::TreeReader reader({source.get(), folder});
  sandbox::TreeWriter writer({target.get(), std::string(sandbox::kStoragePath)}, {});
  while (!give_up) {
    TRY_SET(sandbox::Pieces pieces, reader.next());
    if (pieces.empty()) return {};
    const ActingAs owner(user);
    TRY(writer.write(pieces));
  }
  return unavailable("the daemon is shutting down");
}

Result<void> put_in_place(const std::string& draft, const std::string& image) {
  TRY(audit::sync_path(draft));
  if (std::rename(draft.c_str(), image.c_str()) != 0) return system_failure("create", image);
  return audit::sync_path(parent_path(image));
}

// The image gets its name only when it holds all of the plain folder, and that goes only afterwards.
Result<void> make_image(const std::string& home, const StoragePlan& plan, OpenStorage& open,
                        const std::atomic<bool>& give_up) {
  const std::string folder = plan.row.folder(home);
  const std::string image = plan.row.image(home);
  const std::string draft = image + ".new";
  const bool moves = is_folder(folder);
  // A folder that had no cap gets room for all that it holds.
  const Bulk bulk = moves ? bulk_of(folder) : Bulk();
  const int64_t needed = (bulk.bytes + bulk.bytes / 2 + bulk.entries * kBytesPerInode) >> 20;
  TRY(make_folders(parent_path(image)));
  TRY(Volume::format(draft, std::max(plan.bytes, (needed + 16) << 20)));
  TRY(open_image(draft, plan, open));
  const Result<void> moved =
      moves ? move_in(folder, plan.row.agent.user, open.storage.folder, give_up) : Result<void>();
  if (!moved) return unavailable("{} could not be encrypted, and is as it was: {}", folder, moved.error().message);
  if (::syncfs(open.storage.folder.get()) != 0) return system_failure("write", draft);
  return put_in_place(draft, image);
}

// A failure is only a warning, since the files are of more use than a refusal would be.
void grow(const std::string& image, int64_t bytes) {
  const std::string draft = image + ".new";
  Result<void> grown = Volume::copy_larger(image, draft, bytes);
  if (grown) grown = put_in_place(draft, image);
  if (grown) return;
  ::unlink(draft.c_str());
  diagnose(Severity::warning, "storage", fmt::format("{} keeps its size: {}", image, grown.error().message));
}

Result<void> open_encrypted(const std::string& home, const StoragePlan& plan, OpenStorage& open,
                            const std::atomic<bool>& give_up) {
  const std::string image = plan.row.image(home);
  const bool is_making = plan.row.form == StorageRow::Form::making;
  if (!exists(image) && !is_making)
    return unavailable("{} is missing; put it back, or start afresh with `interlock storage delete`", image);
  if (exists(image)) {
    TRY_SET(const sandbox::Usage usage, Volume::usage_of(image));
    if (usage.size < plan.bytes) grow(image, plan.bytes);
    TRY(open_image(image, plan, open));
    // ext4 cannot shrink, but an image that was made ahead of need can be made again for a lower cap.
    const bool is_empty = list_folder(fmt::format("/proc/self/fd/{}", open.storage.folder.get()), 1).empty();
    if (is_empty && usage.size > plan.bytes && !exists(plan.row.folder(home))) open.lock();
  }
  if (!open.volume) TRY(make_image(home, plan, open, give_up));
  return is_making ? remove_plain_folder(plan.row.folder(home)) : Result<void>();
}

}  // namespace

void OpenStorage::lock() {
  storage.folder = Fd();
  volume.reset();
}

Result<Fd> OpenStorage::mount() const {
  if (volume) return volume->mount();
  Fd copy(::open_tree(storage.folder.get(), "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH));
  if (!copy) return system_failure("mount", storage.name);
  return copy;
}

Result<sandbox::Usage> OpenStorage::usage() const {
  struct statvfs status{};
  if (::fstatvfs(storage.folder.get(), &status) != 0) return system_failure("measure", storage.name);
  return sandbox::Usage{.used = static_cast<int64_t>((status.f_blocks - status.f_bfree) * status.f_frsize)};
}

Result<std::shared_ptr<OpenStorage>> open_storage(const std::string& home, const StoragePlan& plan,
                                                  const std::atomic<bool>& give_up) {
  auto open = std::make_shared<OpenStorage>();
  open->storage.name = plan.row.name;
  TRY(plan.key ? open_encrypted(home, plan, *open, give_up)
               : open_plain(plan.row.folder(home), plan.row.agent.user, *open));
  return open;
}

Result<void> remove_storage(const std::string& home, const StorageRow& row) {
  const std::string image = row.image(home);
  for (const std::string& file : {image, image + ".new"}) {
    if (!exists(file)) continue;
    if (::unlink(file.c_str()) != 0) return system_failure("delete", file);
    TRY(audit::sync_path(parent_path(file)));
  }
  return remove_plain_folder(row.folder(home));
}

Result<sandbox::Usage> storage_usage(const std::string& home, const StorageRow& row) {
  if (row.is_encrypted(home)) return Volume::usage_of(row.image(home));
  return sandbox::Usage{.used = bulk_of(row.folder(home)).bytes};
}

}  // namespace interlock::engine
