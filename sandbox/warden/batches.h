#pragma once

#include <linux/seccomp.h>

#include <chrono>
#include <functional>
#include <map>
#include <set>

#include "sandbox/channel/file_change.h"

namespace interlock::sandbox::warden {

// Tells the daemon of each change before it is made, and later that a whole batch of them is over. In between, what the
// host reports of those files is the sandbox's doing. At any other time it is someone else's.
class Batches {
 public:
  // `settled` hears of a batch's end before the daemon does.
  Batches(int daemon, std::function<void(uint32_t batch)> settled) : daemon_(daemon), settled_(std::move(settled)) {}

  uint32_t open() const { return open_; }
  // A thread that makes another call has finished its last.
  void note_call(const seccomp_notif& call);
  void tell(const seccomp_notif& call, FileChange change);
  // Somebody waits for the open batch.
  void hurry() { due_ = Clock::now(); }
  // Returns in how many microseconds to call it again, or -1.
  int64_t advance();

 private:
  using Clock = std::chrono::steady_clock;
  using Calls = std::map<uint32_t, int>;  // the number of each thread's last

  int daemon_;
  std::function<void(uint32_t)> settled_;
  uint32_t open_ = 1;
  std::set<std::string> told_;  // in the open batch
  Calls calls_;
  Clock::time_point due_;
  bool has_closed_ = false;  // the batch before it is still to be settled
  Calls unfinished_;
  Clock::time_point closed_at_;
  Clock::time_point next_look_;
};

}  // namespace interlock::sandbox::warden
