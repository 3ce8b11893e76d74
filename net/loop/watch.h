#pragma once

#include <memory>

#include "base/os/files.h"
#include "net/loop/loop.h"

namespace interlock::net {

// Owns a descriptor that is not a connected socket, and says when it is ready. Dropping it cancels the wait.
class Watch {
 public:
  Watch(Loop& loop, Fd descriptor);
  ~Watch();
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  int descriptor() const;
  Fd release();
  // Each calls `task` once.
  void when_readable(Task task);
  void when_writable(Task task);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace interlock::net
