#pragma once

#include "audit/keys/master_key.h"
#include "engine/context/loop_state.h"
#include "engine/journal/journal.h"
#include "engine/journal/workers.h"

namespace interlock::engine {

// Changes the master key between calls, and finishes a change that was cut short. For the loop's thread.
//
//   make and wrap a key -> the `begun` record -> take it -> rewrap in batches -> the `finished` record -> drop the old
class MasterKeyChanger {
 public:
  MasterKeyChanger(net::Loop& loop, const LoopState& state, Journal& journal);
  ~MasterKeyChanger() { cancelled_ = true; }
  MasterKeyChanger(const MasterKeyChanger&) = delete;
  MasterKeyChanger& operator=(const MasterKeyChanger&) = delete;

  // To a new key, which `service` keeps, or else the file.
  void change(const std::optional<audit::KeyService>& service, const std::string& by, Reply<Json> reply);

 private:
  void resume();
  void take(const audit::MasterKey& next);
  void rewrap(audit::Rewrapping progress);
  void finish(const audit::Rewrapping& done);
  void end(const Result<Json>& result);
  template <typename T>
  void step(std::function<Result<T>(Store&)> work, std::function<void(T)> next);

  const LoopState& state_;
  Journal& journal_;
  Reply<Json> reply_;         // while a change is under way
  bool is_taken_ = false;     // the new key is, so that the change can only go forward
  record::MasterKey author_;  // who or what its records say made it
  net::Timer retry_;
  std::atomic<bool> cancelled_ = false;
  Workers workers_;  // last, so that they end first
};

}  // namespace interlock::engine
