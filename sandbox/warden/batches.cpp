#include "sandbox/warden/batches.h"

#include "base/os/files.h"

namespace interlock::sandbox::warden {
namespace {

constexpr auto kBatchTime = std::chrono::milliseconds(20);
constexpr auto kLookInterval = std::chrono::microseconds(200);
// Linux does not say what a running thread is doing. One that has run for this long has gone on to other work.
constexpr auto kLongestRun = std::chrono::seconds(1);

bool may_be_in_call(uint32_t thread, int number, bool has_run_long) {
  const std::string state = read_file(fmt::format("/proc/{}/syscall", thread), 256).value_or("");
  return state.starts_with("running") ? !has_run_long : state.starts_with(fmt::format("{} ", number));
}

}  // namespace

void Batches::note_call(const seccomp_notif& call) {
  calls_.erase(call.pid);
  unfinished_.erase(call.pid);
}

void Batches::tell(const seccomp_notif& call, FileChange change) {
  if (told_.empty()) due_ = Clock::now() + kBatchTime;
  calls_[call.pid] = call.data.nr;
  change.batch = open_;
  // This waits for a daemon that is behind, which keeps a command from outrunning the host's queue of events.
  if (const auto [bytes, is_new] = told_.insert(change.bytes()); is_new) std::ignore = write_all(daemon_, *bytes);
}

int64_t Batches::advance() {
  const Clock::time_point now = Clock::now();
  if (!has_closed_ && !told_.empty() && now >= due_) {
    has_closed_ = true;
    unfinished_ = std::exchange(calls_, {});
    closed_at_ = next_look_ = now;
    told_.clear();
    ++open_;
  }
  if (has_closed_ && now >= next_look_) {
    const bool is_long = now - closed_at_ > kLongestRun;
    std::erase_if(unfinished_, [&](const auto& call) { return !may_be_in_call(call.first, call.second, is_long); });
    next_look_ = now + kLookInterval + (now - closed_at_) / 8;
    has_closed_ = !unfinished_.empty();
    if (!has_closed_) {
      settled_(open_ - 1);
      std::ignore = write_all(daemon_, FileChange{FileChange::Kind::settled, open_ - 1}.bytes());
    }
  }
  if (!has_closed_ && told_.empty()) return -1;
  const Clock::duration left = (has_closed_ ? next_look_ : due_) - now;
  return std::max<int64_t>(std::chrono::ceil<std::chrono::microseconds>(left).count(), 0);
}

}  // namespace interlock::sandbox::warden
