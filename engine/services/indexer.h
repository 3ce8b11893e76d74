// Keeps the log's index up to date, on a thread that shares nothing with the path of a call.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/time/time.h"

namespace interlock::engine {

class Indexer {
 public:
  explicit Indexer(const std::string& home);
  Indexer(const Indexer&) = delete;
  Indexer& operator=(const Indexer&) = delete;
  ~Indexer();

 private:
  void keep_up(const std::string& home);
  // Returns whether to go on.
  bool rest(Millis time);

  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace interlock::engine
