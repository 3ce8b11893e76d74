// Accepts connections on a Unix socket, and says which user made each.
#pragma once

#include <sys/types.h>

#include "net/loop/loop.h"

namespace interlock::net {

class Listener {
 public:
  using Accept = std::function<void(Fd socket, uid_t peer)>;

  // `socket` is what `listen_unix` gave for `path`.
  Listener(Loop& loop, Fd socket, std::string path, Accept accept);
  // Removes the socket's file.
  ~Listener();

 private:
  void accept_next();
  void regain_spare();

  Watch socket_;
  Timer retry_;
  Fd spare_;  // given up when there is no other descriptor, so that one caller at a time is still heard
  Timer regainer_;
  std::string path_;
  Accept accept_;
};

}  // namespace interlock::net
