#include "sandbox/warden/quota.h"

#include <fts.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

namespace interlock::sandbox::warden {
namespace {

// Most sandboxes write less than this, and so never wait for a large folder to be measured.
constexpr int64_t kUnmeasuredBytes = 32 << 20;

int64_t bytes_in(std::string folder) {
  std::array<char*, 2> roots = {folder.data(), nullptr};
  FTS* walk = ::fts_open(roots.data(), FTS_PHYSICAL | FTS_NOCHDIR, nullptr);
  if (walk == nullptr) return INT64_MAX;
  int64_t bytes = 0;
  while (const FTSENT* entry = ::fts_read(walk)) {
    if (entry->fts_info == FTS_DP || entry->fts_info == FTS_NS) continue;
    // A hole can be filled through a memory map, with no call to count.
    bytes += std::max<int64_t>(entry->fts_statp->st_size, entry->fts_statp->st_blocks * S_BLKSIZE);
  }
  ::fts_close(walk);
  return bytes;
}

}  // namespace

Quota::Quota(std::string folder, int64_t cap)
    : folder_(std::move(folder)), cap_(cap), room_(std::min(kUnmeasuredBytes, cap / 16)) {}

bool Quota::admit(int64_t bytes) {
  if (bytes > room_ && !is_full_) {
    room_ = std::max<int64_t>(cap_ - bytes_in(folder_), 0);
    // Nearly full counts too, or each small write would measure it again.
    is_full_ = room_ < cap_ / 64;
  }
  if (bytes > room_) return false;
  room_ -= bytes;
  return true;
}

}  // namespace interlock::sandbox::warden
