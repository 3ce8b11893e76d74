#include "net/loop/watch.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>

namespace interlock::net {

struct Watch::State : std::enable_shared_from_this<State> {
  State(Loop& loop, Fd fd) : descriptor(loop.context(), fd.get()) { fd.release(); }

  void await(boost::asio::posix::stream_descriptor::wait_type what, Task task) {
    descriptor.async_wait(what, [weak = weak_from_this(), task = std::move(task)](boost::system::error_code) {
      if (!weak.expired()) task();
    });
  }

  boost::asio::posix::stream_descriptor descriptor;
};

Watch::Watch(Loop& loop, Fd descriptor) : state_(std::make_shared<State>(loop, std::move(descriptor))) {}
Watch::~Watch() = default;

int Watch::descriptor() const { return state_->descriptor.native_handle(); }
Fd Watch::release() { return Fd(state_->descriptor.release()); }
void Watch::when_readable(Task task) {
  state_->await(boost::asio::posix::stream_descriptor::wait_read, std::move(task));
}
void Watch::when_writable(Task task) {
  state_->await(boost::asio::posix::stream_descriptor::wait_write, std::move(task));
}

}  // namespace interlock::net
