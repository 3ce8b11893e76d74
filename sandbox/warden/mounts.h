// The warden's mounts. All are in its own mount namespace, so none shows on the host or outlives it.
#pragma once

#include "base/os/files.h"
#include "sandbox/channel/cover.h"

namespace interlock::sandbox::warden {

// A memory-backed folder for the bundle and runsc's state. Every system has this mount point.
// The paths in it are spelled out, since Clang does not initialise a precompiled header's variables in order.
inline const std::string kStage = "/dev/shm";
inline const std::string kBundle = "/dev/shm/bundle";
inline const std::string kSlots = "/dev/shm/slots";

Result<void> make_folder(const std::string& path);
Result<void> mount_copy(const std::string& source, const std::string& target, bool writable);

// Opened while the warden still has the daemon's rights.
struct Sources {
  Fd init;
  Fd image;  // none for the host's /usr
};

// Makes the bundle's root: init, the image under it, and empty slots. `home` is hidden if the image would show it.
Result<void> build_bundle_root(const Sources& sources, const std::string& home);

// Returns once the folder is in its slot. `home` is hidden if it lies within. If there is a `storage`, which is a mount
// that is attached nowhere, the folder is a path within that.
Result<void> attach(uint32_t slot, const std::string& path, bool is_writable, const std::string& home,
                    const Fd& storage);
// If nothing is there any more, there is nothing to do.
Result<void> cover(const Cover& wanted);

// A folder above a cover could be moved aside and made anew. So each is made a mount point, which cannot be renamed,
// but then no file can be renamed into it either. The monitor refuses such a move instead, by way of `holds_cover`.
void leave_folders_unpinned();
// Whether this absolute path is a mount point, or a cover lies beneath it.
bool holds_cover(const std::string& path);

}  // namespace interlock::sandbox::warden
