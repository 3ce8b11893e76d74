#include "net/loop/loop.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

#include <list>

#include "base/os/diagnostics.h"

namespace interlock::net {
namespace asio = boost::asio;
using Descriptor = asio::posix::stream_descriptor;

namespace {

void await_signal(asio::signal_set& signals, const std::function<void(int)>& handler) {
  signals.async_wait([&signals, handler](boost::system::error_code error, int number) {
    if (error) return;
    await_signal(signals, handler);
    handler(number);
  });
}

}  // namespace

struct Loop::State {
  asio::io_context context{1};
  asio::executor_work_guard<asio::io_context::executor_type> work = asio::make_work_guard(context);
  std::list<asio::signal_set> signals;
};

Loop::Loop() : state_(std::make_unique<State>()) {}
Loop::~Loop() = default;

void Loop::run() {
  state_->context.restart();
  while (!state_->context.stopped()) {
    try {
      state_->context.run();
    } catch (const std::exception& error) {
      diagnose(Severity::error, "internal", fmt::format("internal error: {}", error.what()));
    }
  }
}

void Loop::stop() { state_->context.stop(); }

void Loop::post(Task task) { asio::post(state_->context, std::move(task)); }

Pending Loop::defer(Task task) {
  auto timer = std::make_shared<Timer>(*this);
  timer->set(0, std::move(task));
  return timer;
}

void Loop::on_signals(const std::vector<int>& signals, const std::function<void(int)>& handler) {
  asio::signal_set& set = state_->signals.emplace_back(state_->context);
  for (const int number : signals) set.add(number);
  await_signal(set, handler);
}

struct Timer::State {
  explicit State(asio::io_context& context) : timer(context) {}

  asio::steady_timer timer;
  Task task;
  // Asio cannot cancel a wait that has already expired, so each one checks that it is still the latest.
  uint64_t generation = 0;
};

Timer::Timer(Loop& loop) : state_(std::make_shared<State>(loop.state_->context)) {}
Timer::~Timer() = default;

void Timer::set(Millis delay, Task task) {
  state_->timer.expires_after(std::chrono::milliseconds(delay));
  state_->timer.async_wait([weak = std::weak_ptr(state_), mine = ++state_->generation](boost::system::error_code) {
    const std::shared_ptr<State> state = weak.lock();
    if (state && state->generation == mine) std::exchange(state->task, nullptr)();
  });
  std::swap(state_->task, task);
}

void Timer::cancel() {
  ++state_->generation;
  state_->timer.cancel();
  // Last, and through a local: the task may be what owns this timer.
  const Task dropped = std::exchange(state_->task, nullptr);
}

struct Watch::State : std::enable_shared_from_this<State> {
  State(asio::io_context& context, Fd fd) : descriptor(context, fd.get()) { fd.release(); }

  void await(Descriptor::wait_type what, Task task) {
    descriptor.async_wait(what, [weak = weak_from_this(), task = std::move(task)](boost::system::error_code) {
      if (!weak.expired()) task();
    });
  }

  Descriptor descriptor;
};

Watch::Watch(Loop& loop, Fd descriptor)
    : state_(std::make_shared<State>(loop.state_->context, std::move(descriptor))) {}
Watch::~Watch() = default;

int Watch::descriptor() const { return state_->descriptor.native_handle(); }
Fd Watch::release() { return Fd(state_->descriptor.release()); }
void Watch::when_readable(Task task) { state_->await(Descriptor::wait_read, std::move(task)); }
void Watch::when_writable(Task task) { state_->await(Descriptor::wait_write, std::move(task)); }
void Watch::when_hung_up(Task task) { state_->await(Descriptor::wait_error, std::move(task)); }

}  // namespace interlock::net
