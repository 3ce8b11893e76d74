#pragma once

#include "sandbox/interface/runner.h"

namespace interlock::sandbox {

// Takes the one connection on which gVisor reports its trace points, and passes them on.
class RunscTrace {
 public:
  // `socket` is listening.
  RunscTrace(net::Loop& loop, Fd socket, Activity& activity);

  void drain();

 private:
  void accept();
  void await_points();
  void take(std::string_view message);

  net::Loop& loop_;
  Activity& activity_;
  net::Watch listener_;
  std::optional<net::Watch> points_;
  net::Timer pause_;
  uint32_t dropped_ = 0;
};

}  // namespace interlock::sandbox
