#include "engine/waiters.h"

#include <vector>

namespace interlock::engine {

void Waiters::add(const std::string& request, Millis timeout, Wake wake) {
  const auto entry = waiting_.emplace(request, new Waiter{net::Timer(loop_), std::move(wake)});
  entry->second->timer.set(timeout, [this, entry] { waiting_.extract(entry).mapped()->wake(true); });
}

void Waiters::wake(const std::string& request) {
  std::vector<std::unique_ptr<Waiter>> woken;
  while (auto entry = waiting_.extract(request)) woken.push_back(std::move(entry.mapped()));
  for (const auto& waiter : woken) waiter->wake(false);
}

void Waiters::time_all_out() {
  for (const auto& entry : std::exchange(waiting_, {})) entry.second->wake(true);
}

}  // namespace interlock::engine
