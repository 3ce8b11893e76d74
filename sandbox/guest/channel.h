// init's line to the daemon, on descriptor 0. When it closes, the sandbox ends.
#pragma once

#include <deque>
#include <optional>
#include <string>

#include "sandbox/channel/protocol.h"

namespace interlock::sandbox::guest {

constexpr int kChannel = 0;

void send(const Frame& frame);
// Tells the daemon what could not be done, with the text of errno, and ends the sandbox.
[[noreturn]] void fail(const std::string& what);

class Inbox {
 public:
  // Call it when the channel is readable.
  void receive();
  std::optional<Frame> next() { return frames_.next(); }
  // The one that came with the frame just read.
  int take_descriptor();

 private:
  FrameReader frames_{kMaxFrameToInit};
  std::deque<int> descriptors_;
};

}  // namespace interlock::sandbox::guest
