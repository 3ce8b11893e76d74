#include "net/loop/stream.h"

#include <sys/socket.h>

#include <array>
#include <cstring>
#include <deque>
#include <stdexcept>

namespace interlock::net {
namespace {

constexpr size_t kReadBytes = 64 << 10;
constexpr Millis kLinger = 5 * kSecond;

ssize_t send_some(int socket, std::string_view bytes, int descriptor) {
  iovec data{const_cast<char*>(bytes.data()), bytes.size()};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  if (descriptor >= 0) {
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    *header = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(header), &descriptor, sizeof(int));
  }
  return ::sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool would_block() { return errno == EAGAIN || errno == EINTR; }

// The loop says when the socket is ready, and we do the reading: so an idle connection holds no buffer.
class SocketStream final : public Stream, public std::enable_shared_from_this<SocketStream> {
 public:
  SocketStream(Loop& loop, Fd socket) : loop_(loop) {
    try {
      socket_.emplace(loop, std::move(socket));
    } catch (const std::runtime_error&) {
      socket_.reset();  // the loop cannot take it, which `start` reports
    }
  }

  void start(Handlers handlers) override {
    handlers_ = std::make_shared<const Handlers>(std::move(handlers));
    if (!socket_) fail();
    await_input();
  }

  void set_reading(bool reading) override {
    reading_ = reading;
    await_input();
  }

  void write(std::string_view bytes) override { write_with(bytes, Fd()); }

  void write_with(std::string_view bytes, Fd descriptor) override {
    if (!socket_ || finishing_ || unwritable_ || bytes.empty()) return;
    if (queue_.empty()) {
      const ssize_t sent = send_some(socket_->descriptor(), bytes, descriptor.get());
      if (sent == static_cast<ssize_t>(bytes.size())) return;
      if (sent > 0) {
        bytes.remove_prefix(sent);
        descriptor = Fd();
      }
      // An error is met again, and handled, when the wait ends.
      await_room();
    }
    queued_ += bytes.size();
    queue_.push_back({std::string(bytes), 0, std::move(descriptor)});
  }

  size_t queued() const override { return queued_; }

  void finish_writing() override {
    finishing_ = true;
    if (queue_.empty() && socket_) ::shutdown(socket_->descriptor(), SHUT_WR);
  }

  void close_after_writing() override {
    if (queue_.empty()) return close();
    linger_ = std::make_unique<Timer>(loop_);
    linger_->set(kLinger, [self = shared_from_this()] { self->close(); });
    handlers_.reset();
  }

  void close() override {
    // The handlers and the timer may hold the last references to this stream.
    const auto self = shared_from_this();
    socket_.reset();
    queue_.clear();
    queued_ = 0;
    linger_.reset();
    handlers_.reset();
  }

 private:
  struct Chunk {
    std::string bytes;
    size_t sent = 0;
    Fd descriptor;
  };

  // A handler may drop the stream, so each wait holds it while it runs.
  void await_room() {
    socket_->when_writable([this] { shared_from_this()->flush(); });
  }

  void await_input() {
    if (!handlers_ || !reading_ || ended_ || !socket_ || std::exchange(awaiting_input_, true)) return;
    socket_->when_readable([this] { shared_from_this()->read(); });
  }

  // One read for each turn of the loop, so that a fast sender cannot keep the others waiting.
  void read() {
    awaiting_input_ = false;
    const auto handlers = handlers_;
    if (!handlers || !reading_) return;
    std::array<char, kReadBytes> buffer;
    const ssize_t size = ::recv(socket_->descriptor(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (size < 0 && !would_block()) return fail();
    if (size > 0) handlers->data(std::string_view(buffer.data(), size));
    if (size == 0) {
      ended_ = true;
      socket_->when_hung_up([this] { hung_up(); });
      if (handlers->end) handlers->end();
    }
    await_input();
  }

  // After the end of input this is the only sign that the peer has closed its reading side too.
  void hung_up() {
    if (!finishing_ || unwritable_) fail();
  }

  void flush() {
    while (!queue_.empty()) {
      Chunk& chunk = queue_.front();
      const std::string_view rest = std::string_view(chunk.bytes).substr(chunk.sent);
      const ssize_t sent = send_some(socket_->descriptor(), rest, chunk.descriptor.get());
      if (sent < 0) return would_block() ? await_room() : stop_writing();
      chunk.descriptor = Fd();
      chunk.sent += sent;
      queued_ -= sent;
      if (chunk.sent == chunk.bytes.size()) queue_.pop_front();
    }
    if (linger_) return close();
    if (finishing_) finish_writing();
    if (const auto handlers = handlers_; handlers && handlers->drained) handlers->drained();
  }

  // What the peer sent before it went is still read, and the stream breaks at the end of that.
  void stop_writing() {
    queue_.clear();
    queued_ = 0;
    unwritable_ = true;
    if (ended_ || !handlers_) return fail();
    if (const auto handlers = handlers_; handlers->drained) handlers->drained();
  }

  void fail() {
    loop_.post([self = shared_from_this()] {
      const auto handlers = self->handlers_;
      self->close();
      if (handlers && handlers->broken) handlers->broken();
    });
  }

  Loop& loop_;
  std::optional<Watch> socket_;               // nothing once it is closed
  std::shared_ptr<const Handlers> handlers_;  // shared, so that a handler may replace or drop itself
  std::deque<Chunk> queue_;
  size_t queued_ = 0;
  std::unique_ptr<Timer> linger_;
  bool reading_ = true;
  bool awaiting_input_ = false;
  bool ended_ = false;
  bool finishing_ = false;
  bool unwritable_ = false;
};

}  // namespace

std::shared_ptr<Stream> Stream::adopt(Loop& loop, Fd socket) {
  return std::make_shared<SocketStream>(loop, std::move(socket));
}

}  // namespace interlock::net
