#pragma once

#include <sys/socket.h>

#include <array>
#include <deque>

#include "sandbox/channel/protocol.h"

namespace interlock::sandbox {

// The frames that the daemon sends to init or to a warden, and the descriptors that come with them.
template <typename Type>
class Inbox : public BasicFrameReader<Type> {
 public:
  Inbox() : BasicFrameReader<Type>(kMaxFrameFromDaemon) {}

  // Takes `flags`, and returns, as recv does.
  ssize_t receive(int socket, int flags) {
    std::array<char, 65536> buffer;
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    iovec data{buffer.data(), buffer.size()};
    msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
    const ssize_t size = ::recvmsg(socket, &message, MSG_CMSG_CLOEXEC | flags);
    if (size <= 0) return size;
    if (const cmsghdr* header = CMSG_FIRSTHDR(&message))
      std::memcpy(&descriptors_.emplace_back(), CMSG_DATA(header), sizeof(int));
    this->feed(std::string_view(buffer.data(), size));
    return size;
  }

  // The one that came with the frame just read, or -1. The caller closes it.
  int take_descriptor() {
    if (descriptors_.empty()) return -1;
    const int descriptor = descriptors_.front();
    descriptors_.pop_front();
    return descriptor;
  }

 private:
  std::deque<int> descriptors_;
};

}  // namespace interlock::sandbox
