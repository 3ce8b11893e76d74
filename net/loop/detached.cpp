#include "net/loop/detached.h"

#include <future>
#include <thread>

#include "net/unix/unix_socket.h"

namespace interlock::net {

// The thread says that it is done by closing a socket, which needs no loop to be alive.
void run_detached(Loop& loop, std::function<Result<void>()> work, Reply<void> done) {
  Result<std::pair<Fd, Fd>> ends = socket_pair();
  if (!ends) return loop.post([work = std::move(work), done = std::move(done)] { done(work()); });
  std::packaged_task<Result<void>()> task(std::move(work));
  const std::shared_future<Result<void>> result = task.get_future();
  std::thread([task = std::move(task), end = std::move(ends->second)]() mutable { task(); }).detach();
  const auto watch = std::make_shared<Watch>(loop, std::move(ends->first));
  watch->when_readable([watch, result, done = std::move(done)] { done(result.get()); });
}

}  // namespace interlock::net
