#include "sandbox/warden/file_call.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "sandbox/warden/privileged_files.h"

namespace interlock::sandbox::warden {
namespace {

using Change = FileChange::Kind;

constexpr int64_t kBlockBytes = 4096;
constexpr int kNoName = -1;

// Where a call has the file that it changes, and the one that it moves or links: a descriptor, and a name in that.
struct Shape {
  uint32_t number;
  Change kind;
  int descriptor = 0;
  int name = kNoName;
};

// gVisor is trusted, and its own filters allow it no older calls.
constexpr Shape kShapes[] = {{SYS_pwrite64, Change::write},        {SYS_pwritev, Change::write},
                             {SYS_pwritev2, Change::write},        {SYS_ftruncate, Change::write},
                             {SYS_fallocate, Change::write},       {SYS_mknodat, Change::write, 0, 1},
                             {SYS_symlinkat, Change::write, 1, 2}, {SYS_mkdirat, Change::new_folder, 0, 1},
                             {SYS_renameat, Change::move, 2, 3},   {SYS_renameat2, Change::move, 2, 3},
                             {SYS_linkat, Change::link, 2, 3},     {SYS_unlinkat, Change::remove, 0, 1},
                             {SYS_fchmod, Change::mode},           {SYS_fchmodat, Change::mode, 0, 1},
                             {kFchmodat2, Change::mode, 0, 1},     {SYS_utimensat, Change::time, 0, 1}};

// As much as is there, which may be less than `size` at the end of a mapping.
ssize_t read_memory(const seccomp_notif& call, int argument, void* target, size_t size) {
  const iovec ours{target, size};
  const iovec theirs{reinterpret_cast<void*>(call.data.args[argument]), size};  // NOLINT(performance-no-int-to-ptr)
  return ::process_vm_readv(static_cast<pid_t>(call.pid), &ours, 1, &theirs, 1, 0);
}

Result<std::string> link_target(const std::string& link) {
  std::array<char, PATH_MAX> target;
  const ssize_t size = ::readlink(link.c_str(), target.data(), target.size());
  if (size < 0) return system_failure("follow", link);
  return std::string(target.data(), size);
}

// As gVisor's side has it. Empty for a call that starts from no descriptor, which only its own set-up makes.
Result<std::string> path_in(const seccomp_notif& call, int descriptor_at, int name_at) {
  const auto descriptor = static_cast<int>(call.data.args[descriptor_at]);
  if (descriptor == AT_FDCWD) return "";
  std::array<char, NAME_MAX + 2> name{};
  if (name_at != kNoName && call.data.args[name_at] != 0 && read_memory(call, name_at, name.data(), NAME_MAX + 1) <= 0)
    return system_failure("read", "a file's name");
  const std::string link = fmt::format("/proc/{}/fd/{}", call.pid, descriptor);
  TRY_SET(std::string path, link_target(link));
  if (name[0] == '\0') return path;
  // A file that is open already is opened for more by way of /proc.
  if (!contains(path, kSlotsPath) && parse_count(name.data())) return link_target(link + '/' + name.data());
  return path + '/' + name.data();
}

bool take_slot(std::string& path, uint32_t& slot) {
  const size_t slots = path.find(kSlotsPath + std::string("/"));
  if (slots == path.npos) return false;
  path.erase(0, slots + std::strlen(kSlotsPath) + 1);
  slot = number_in(path);
  path.erase(0, contains(path, '/') ? path.find('/') + 1 : path.size());
  return true;
}

int64_t growth_of(const seccomp_notif& call) {
  const auto argument = [&](int at) { return static_cast<int64_t>(call.data.args[at]); };
  switch (call.data.nr) {
    case SYS_pwrite64: return argument(2);
    case SYS_ftruncate: return argument(1);
    case SYS_fallocate: return argument(3);
    case SYS_mkdirat:
    case SYS_symlinkat: return kBlockBytes;
    case SYS_openat: return (argument(2) & O_CREAT) != 0 ? kBlockBytes : 0;
    case SYS_pwritev:
    case SYS_pwritev2: break;
    default: return 0;
  }
  std::vector<iovec> pieces(std::min<size_t>(argument(2), IOV_MAX));
  read_memory(call, 1, pieces.data(), pieces.size() * sizeof(iovec));
  int64_t bytes = 0;
  for (const iovec& piece : pieces) bytes += static_cast<int64_t>(piece.iov_len);
  return bytes;
}

bool sets_echo_time(const seccomp_notif& call) {
  std::array<timespec, 2> times{};
  return call.data.nr == SYS_utimensat && read_memory(call, 2, times.data(), sizeof(times)) > 0 &&
         times[1].tv_sec == kEchoSeconds;
}

}  // namespace

const std::vector<uint32_t>& changing_calls() {
  static const std::vector<uint32_t> numbers = [] {
    std::vector<uint32_t> all;
    for (const Shape& shape : kShapes) all.push_back(shape.number);
    return all;
  }();
  return numbers;
}

Result<std::optional<FileCall>> read_call(const seccomp_notif& call) {
  const auto* known = std::ranges::find(kShapes, static_cast<uint32_t>(call.data.nr), &Shape::number);
  const Shape shape = known != std::end(kShapes) ? *known : Shape{SYS_openat, Change::write, 0, 1};
  FileCall read{{shape.kind}, growth_of(call), false, sets_echo_time(call)};
  FileChange& change = read.change;
  TRY_SET(change.path, path_in(call, shape.descriptor, shape.name));
  if (!take_slot(change.path, change.slot)) return std::nullopt;
  if (shape.kind == Change::move || shape.kind == Change::link) {
    TRY_SET(change.from, path_in(call, 0, 1));
    uint32_t same_slot = 0;  // or else the call fails
    take_slot(change.from, same_slot);
  }
  if (shape.number == SYS_openat) {
    read.only_opens = (call.data.args[2] & (O_CREAT | O_TRUNC)) == 0;
    if ((call.data.args[2] & O_ACCMODE) == O_RDWR) change.kind = Change::open_both;
  }
  return read;
}

}  // namespace interlock::sandbox::warden
