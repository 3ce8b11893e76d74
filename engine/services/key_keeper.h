#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "audit/keys/master_key.h"
#include "engine/engine.h"

namespace interlock::engine {

// Changes the master key between calls, and finishes a change that was cut short. For the loop's thread.
//
//   make and wrap a key -> the `begun` record -> take it -> rewrap in batches -> the `finished` record -> drop the old
class KeyKeeper {
 public:
  KeyKeeper(net::Loop& loop, Engine& engine);
  ~KeyKeeper() { cancelled_ = true; }
  KeyKeeper(const KeyKeeper&) = delete;
  KeyKeeper& operator=(const KeyKeeper&) = delete;

  // To a new key, which `service` keeps, or else the file.
  void change(const std::optional<audit::KeyService>& service, const std::string& by, Reply<Json> reply);

 private:
  void resume();
  void take(const audit::MasterKey& next);
  void rewrap(audit::Rewrapping progress);
  void conclude(const audit::Rewrapping& done);
  void end(const Result<Json>& result);
  template <typename T>
  void step(std::function<Result<T>(audit::Log&)> work, std::function<void(T)> next);

  Engine& engine_;
  Reply<Json> reply_;      // while a change is under way
  bool is_taken_ = false;  // the new key is, so that the change can only go forward
  Json fields_;            // of its records
  net::Timer retry_;
  std::atomic<bool> cancelled_ = false;
  Workers workers_;  // last, so that they end first
};

}  // namespace interlock::engine
