// Moving bytes between descriptors without ever blocking.
#pragma once

#include <poll.h>

#include <string>
#include <utility>
#include <vector>

namespace interlock::sandbox::guest {

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// One turn of the loop: say what is wanted, wait, then ask what is ready. A system call is dear under gVisor, so none
// is spent on a descriptor that is not.
class Poll {
 public:
  void want(int fd, short events);
  void wait();
  bool readable(int fd) const;
  // Or it has failed.
  bool writable(int fd) const;

 private:
  std::vector<pollfd> wanted_;
  std::vector<bool> readable_;  // by descriptor
};

// Bytes on their way from one descriptor to another. It reads only when it is empty, so a slow reader slows the writer.
struct Flow {
  std::string bytes;
  bool ended = false;   // the source has no more
  bool broken = false;  // the sink takes no more, and what comes is dropped

  void want(Poll& poll, int source, int sink, bool may_write) const;
  void fill(const Poll& poll, int source);
  void flush(int sink);
  bool done() const { return broken || (ended && bytes.empty()); }
};

// What `fd` has to read now. Sets `ended` if it will never have more.
std::string read_some(int fd, bool& ended);

}  // namespace interlock::sandbox::guest
