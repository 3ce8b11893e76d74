#include "engine/consent/waiters.h"

namespace interlock::engine {

void Waiters::add(const std::string& request, std::string agent, Millis timeout, Wake wake, IsGone is_gone) {
  const auto entry =
      waiting_.emplace(request, new Waiter{net::Timer(loop_), std::move(agent), std::move(wake), std::move(is_gone)});
  entry->second->timer.set(timeout, [this, entry] { waiting_.extract(entry).mapped()->wake(true); });
}

void Waiters::wake(const std::string& request) {
  std::vector<std::unique_ptr<Waiter>> woken;
  while (auto entry = waiting_.extract(request)) woken.push_back(std::move(entry.mapped()));
  for (const auto& waiter : woken) waiter->wake(false);
}

void Waiters::time_out(const std::function<bool(const std::string&)>& test) {
  time_out_if([&](const Waiter& waiter) { return test(waiter.agent); });
}

void Waiters::time_out_gone() {
  time_out_if([](const Waiter& waiter) { return waiter.is_gone && waiter.is_gone(); });
}

void Waiters::time_out_if(const std::function<bool(const Waiter&)>& test) {
  std::vector<std::unique_ptr<Waiter>> ended;
  for (auto entry = waiting_.begin(); entry != waiting_.end();) {
    const auto current = entry++;
    if (test(*current->second)) ended.push_back(std::move(waiting_.extract(current).mapped()));
  }
  for (const auto& waiter : ended) waiter->wake(true);
}

}  // namespace interlock::engine
