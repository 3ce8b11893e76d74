#include "sandbox/warden/monitor.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <future>
#include <thread>

#include "sandbox/warden/file_call.h"
#include "sandbox/warden/locks.h"
#include "sandbox/warden/mounts.h"
#include "sandbox/warden/privileged_files.h"
#include "sandbox/warden/quota.h"

namespace interlock::sandbox::warden {
namespace {

using Filter = std::vector<sock_filter>;

constexpr uint32_t kRefuse = SECCOMP_RET_ERRNO | EPERM;
// Since Linux 6.6, this has the caller and the listener hand one processor to each other.
constexpr auto kSetListenerFlags = SECCOMP_IOW(4, uint64_t);
constexpr uint64_t kWakeSynchronously = 1;

// Gives `action` to a system call if the low half of its argument has one of `bits`.
void add_rule(Filter& filter, uint32_t call, uint32_t argument, uint32_t bits, uint32_t action) {
  const auto offset = static_cast<uint32_t>(offsetof(seccomp_data, args) + argument * sizeof(uint64_t));
  filter.insert(filter.end(),
                {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                 BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3), BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset),
                 BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, bits, 0, 1), BPF_STMT(BPF_RET | BPF_K, action)});
}

Filter filter_of(bool can_ask) {
  Filter filter;
  add_rule(filter, SYS_mknodat, 2, kSetId, kRefuse);
  add_rule(filter, SYS_openat, 3, kSetId, kRefuse);
  // A process can have one listener. gVisor does without its own if the kernel seems to have none.
  add_rule(filter, SYS_seccomp, 1, SECCOMP_FILTER_FLAG_NEW_LISTENER, SECCOMP_RET_ERRNO | EINVAL);
  if (can_ask) {
    add_rule(filter, SYS_openat, 2, O_WRONLY | O_RDWR | O_CREAT | O_TRUNC, SECCOMP_RET_USER_NOTIF);
    filter.push_back(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)));
    for (const uint32_t call : changing_calls()) {
      filter.insert(filter.end(), {BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF)});
    }
  } else {
    add_rule(filter, SYS_fchmod, 1, kSetId, kRefuse);
    add_rule(filter, SYS_fchmodat, 2, kSetId, kRefuse);
    add_rule(filter, kFchmodat2, 2, kSetId, kRefuse);
  }
  filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  return filter;
}

int install(Filter filter, unsigned flags) {
  const sock_fprog program{static_cast<uint16_t>(filter.size()), filter.data()};
  return static_cast<int>(::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program));
}

std::string in_slot(uint32_t slot, const std::string& path) { return fmt::format("{}/{}/{}", kSlots, slot, path); }

// The path of a locked file that the change would harm, if there is one.
std::optional<std::string> locked_by_host(const FileChange& change) {
  using enum FileChange::Kind;
  if (change.kind == move && is_locked_on_host(in_slot(change.slot, change.from))) return change.from;
  const bool harms = change.kind == write || change.kind == open_both || change.kind == move || change.kind == remove;
  return harms && is_locked_on_host(in_slot(change.slot, change.path)) ? std::optional(change.path) : std::nullopt;
}

// Linux refuses to move or remove a mount point only in the caller's own namespace, and gVisor's kernel has another.
bool would_shift_cover(const FileChange& change) {
  using enum FileChange::Kind;
  if (change.kind == move && holds_cover(in_slot(change.slot, change.from))) return true;
  return (change.kind == move || change.kind == remove) && holds_cover(in_slot(change.slot, change.path));
}

// The call's errno, which is 0 for success; nothing if it may go ahead as it is.
std::optional<int> answer(const seccomp_notif& call, FileCall read, Batches& batches, shadow::Keeper& keeper,
                          Quota* quota) {
  using enum FileChange::Kind;
  FileChange& change = read.change;
  if (read.is_echo) return 0;
  if (would_shift_cover(change)) return EBUSY;
  // SQLite takes this error to mean that it may still read.
  if (const std::optional<std::string> path = locked_by_host(change)) {
    batches.tell(call, {locked, 0, change.slot, *path});
    return EROFS;
  }
  if (quota != nullptr && !quota->admit(read.bytes)) {
    batches.tell(call, {full, 0, change.slot});
    return ENOSPC;
  }
  if (quota != nullptr && change.kind == remove) quota->note_removal();
  if (change.kind == new_folder && exists(in_slot(change.slot, change.path))) change.kind = time;
  if (change.kind == open_both && !read.only_opens) batches.tell(call, {write, 0, change.slot, change.path});
  if (change.kind == open_both || !read.only_opens) {
    change.batch = batches.open();
    keeper.changing(change);
    batches.tell(call, change);
  }
  return keep_unprivileged(call);
}

}  // namespace

Result<std::shared_ptr<Monitor>> Monitor::start(int daemon) {
  auto monitor = std::make_shared<Monitor>();
  monitor->wake_ = Fd(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  monitor->daemon_ = daemon;
  // Started first, so that the filter does not hold for it.
  std::promise<Fd> promised;
  std::thread([monitor, listener = promised.get_future()]() mutable { monitor->serve(listener.get()); }).detach();
  const int listener = install(filter_of(true), SECCOMP_FILTER_FLAG_NEW_LISTENER);
  monitor->sees_calls_ = listener >= 0;
  const bool is_installed = listener >= 0 || (errno == EBUSY && install(filter_of(false), 0) == 0);
  const Result<void> done = is_installed ? Result<void>() : system_failure("filter", "gVisor's system calls");
  promised.set_value(Fd(listener));
  TRY(Result<void>(done));
  return monitor;
}

void Monitor::cap(uint32_t slot, int64_t bytes) {
  capped_slot_ = slot;
  cap_ = bytes;
}

void Monitor::give(Order order) {
  const std::lock_guard lock(mutex_);
  orders_.push_back(std::move(order));
  ::eventfd_write(wake_.get(), 1);
}

std::vector<Monitor::Order> Monitor::take_orders() {
  const std::lock_guard lock(mutex_);
  eventfd_t count = 0;
  ::eventfd_read(wake_.get(), &count);
  return std::exchange(orders_, {});
}

void Monitor::hurry() {
  give([](Batches& batches, shadow::Keeper&) { batches.hurry(); });
}

void Monitor::use_pack(const shadow::PackOrder& order, Fd file) {
  give([order, pack = std::make_shared<Fd>(std::move(file))](Batches&, shadow::Keeper& keeper) {
    keeper.use_pack(order, std::move(*pack),
                    [](uint32_t slot) { return open_without_links(in_slot(slot, ""), O_PATH | O_DIRECTORY); });
  });
}

void Monitor::mark(const shadow::Mark& mark) {
  give([mark, daemon = daemon_](Batches&, shadow::Keeper& keeper) {
    keeper.mark(mark);
    std::ignore = write_all(daemon, FileChange{FileChange::Kind::marked}.bytes());
  });
}

// Once this returns there is no listener, and those calls fail.
void Monitor::serve(const Fd& listener) {
  ::ioctl(listener.get(), kSetListenerFlags, kWakeSynchronously);
  shadow::Keeper keeper;
  Batches batches(daemon_, [&](uint32_t batch) { keeper.settled(batch); });
  std::optional<Quota> quota;
  while (listener) {
    const int64_t micros = batches.advance();
    const timespec patience{micros / 1'000'000, micros % 1'000'000 * 1000};
    std::array<pollfd, 2> sources{{{listener.get(), POLLIN, 0}, {wake_.get(), POLLIN, 0}}};
    if (::ppoll(sources.data(), sources.size(), micros < 0 ? nullptr : &patience, nullptr) <= 0) continue;
    for (const Order& order : sources[1].revents != 0 ? take_orders() : std::vector<Order>()) order(batches, keeper);
    if (sources[0].revents == 0) continue;
    seccomp_notif call{};
    if (::ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) {
      if (errno == EINTR || errno == ENOENT) continue;
      return;
    }
    batches.note_call(call);
    if (!quota && cap_ > 0) quota.emplace(in_slot(capped_slot_, ""), cap_);
    Result<std::optional<FileCall>> read = read_call(call);
    std::optional<int> error = read ? std::nullopt : std::optional(ENAMETOOLONG);
    if (read && *read) {
      Quota* its = quota && (*read)->change.slot == capped_slot_ ? &*quota : nullptr;
      error = answer(call, std::move(**read), batches, keeper, its);
    }
    seccomp_notif_resp response{.id = call.id,
                                .error = -error.value_or(0),
                                .flags = error ? 0U : static_cast<uint32_t>(SECCOMP_USER_NOTIF_FLAG_CONTINUE)};
    ::ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_SEND, &response);
  }
}

}  // namespace interlock::sandbox::warden
