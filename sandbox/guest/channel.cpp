#include "sandbox/guest/channel.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>

namespace interlock::sandbox::guest {

void send(const Frame& frame) {
  const std::string bytes = frame.bytes();
  for (size_t sent = 0; sent < bytes.size();) {
    const ssize_t size = ::write(kChannel, bytes.data() + sent, bytes.size() - sent);
    if (size < 0 && errno != EAGAIN && errno != EINTR) ::_exit(0);
    pollfd writable{kChannel, POLLOUT, 0};
    if (size < 0) ::poll(&writable, 1, -1);
    if (size > 0) sent += size;
  }
}

void fail(const std::string& what) {
  send(Frame::of(Message::failed, 0, {"cannot " + what + ": " + std::strerror(errno)}));
  ::_exit(1);
}

}  // namespace interlock::sandbox::guest
