#include "sandbox/guest/channel.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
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

void Inbox::receive() {
  std::array<char, 65536> buffer;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  iovec data{buffer.data(), buffer.size()};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  const ssize_t size = ::recvmsg(kChannel, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (size <= 0) ::_exit(0);
  if (const cmsghdr* header = CMSG_FIRSTHDR(&message)) {
    int descriptor = -1;
    std::memcpy(&descriptor, CMSG_DATA(header), sizeof(int));
    ::fcntl(descriptor, F_SETFL, O_NONBLOCK);
    descriptors_.push_back(descriptor);
  }
  frames_.feed(std::string_view(buffer.data(), size));
}

int Inbox::take_descriptor() {
  errno = EBADF;
  if (descriptors_.empty()) fail("receive a socket from the daemon");
  const int descriptor = descriptors_.front();
  descriptors_.pop_front();
  return descriptor;
}

}  // namespace interlock::sandbox::guest
