#include "sandbox/history/confine.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>

#include "base/os/files.h"

namespace interlock::sandbox::history {
namespace {

constexpr int kObjects = 3;
constexpr unsigned kLongestSeconds = 4;
constexpr rlim_t kMoreMemory = rlim_t{1} << 30;
#ifdef __aarch64__
constexpr uint32_t kArchitecture = AUDIT_ARCH_AARCH64;
#else
constexpr uint32_t kArchitecture = AUDIT_ARCH_X86_64;
#endif

std::vector<sock_filter> reading_filter() {
  const sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  const sock_filter refuse = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM);
  std::vector<sock_filter> filter = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
                                     BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, kArchitecture, 1, 0), refuse,
                                     BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const uint32_t call :
       {SYS_read,     SYS_pread64,    SYS_write,     SYS_close,  SYS_lseek,         SYS_fstat,      SYS_newfstatat,
        SYS_statx,    SYS_getdents64, SYS_faccessat, SYS_getcwd, SYS_mmap,          SYS_munmap,     SYS_mremap,
        SYS_mprotect, SYS_madvise,    SYS_brk,       SYS_futex,  SYS_clock_gettime, SYS_exit_group,
#ifdef SYS_access
        SYS_access
#endif
       }) {
    filter.insert(filter.end(), {BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), allow});
  }
  filter.insert(filter.end(),
                {BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
                 BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args) + 2 * sizeof(uint64_t)),
                 BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_ACCMODE | O_CREAT | O_TRUNC, 1, 0), allow, refuse});
  return filter;
}

// On top of what it has, which under a sanitizer is terabytes.
bool limit_memory() {
  const std::string pages = read_file("/proc/self/statm", 256).value_or("");
  const std::vector<std::string_view> figures = split(pages, ' ');
  const rlim_t bytes = parse_count(figures.size() > 5 ? figures[5] : "").value_or(0) * ::getpagesize() + kMoreMemory;
  const rlimit limit{bytes, bytes};
  return ::setrlimit(RLIMIT_DATA, &limit) == 0;
}

}  // namespace

Result<void> confine(const HistoryQuery& query) {
  ::alarm(kLongestSeconds);
  if (::fchdir(kObjects) != 0 || !limit_memory()) return system_failure("enter", "the folder of objects");
  if (query.user != ::geteuid() && (::setgroups(query.groups.size(), query.groups.data()) != 0 ||
                                    ::setgid(query.group) != 0 || ::setuid(query.user) != 0)) {
    return system_failure("act as", "the caller");
  }
  std::vector<sock_filter> filter = reading_filter();
  const sock_fprog program{static_cast<uint16_t>(filter.size()), filter.data()};
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
    return system_failure("filter", "its own system calls");
  return {};
}

}  // namespace interlock::sandbox::history
