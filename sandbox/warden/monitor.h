#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "base/os/files.h"
#include "sandbox/shadow/keeper.h"
#include "sandbox/warden/batches.h"

namespace interlock::sandbox::warden {

// Stops each system call by which gVisor would change one of the host's files. It refuses those that would make a
// privileged file, change one that the host has locked, or overfill a folder, and tells the daemon of the rest,
// once the shadow store has what they would change.
class Monitor {
 public:
  // It holds for this thread and all that it starts. `daemon` gets each FileChange.
  static Result<std::shared_ptr<Monitor>> start(int daemon);

  // False where another program has taken Linux's one listener, as WSL and some containers have. Then it only keeps
  // commands from making privileged files.
  bool sees_calls() const { return sees_calls_; }
  // For at most one slot, before any command runs.
  void cap(uint32_t slot, int64_t bytes);
  void hurry();
  // These two are done in order, between system calls. The daemon hears `marked` after the second.
  void use_pack(const shadow::PackOrder& order, Fd file);
  void mark(const shadow::Mark& mark);

 private:
  using Order = std::function<void(Batches& batches, shadow::Keeper& keeper)>;

  void give(Order order);
  std::vector<Order> take_orders();
  void serve(const Fd& listener);

  int daemon_ = -1;
  std::mutex mutex_;
  std::vector<Order> orders_;
  Fd wake_;
  bool sees_calls_ = false;
  std::atomic<uint32_t> capped_slot_ = 0;
  std::atomic<int64_t> cap_ = 0;
};

}  // namespace interlock::sandbox::warden
