// Work that takes several turns of the loop, written in the order in which it happens.
#pragma once

#include <deque>

#include "base/result.h"

namespace interlock::engine {

template <typename Function>
struct ArgumentOf {
  using type = void;
};
template <typename Argument>
struct ArgumentOf<std::function<void(Argument)>> {
  using type = std::decay_t<Argument>;
};

// A reply that goes on to `next` with the value, or else gives the error to `reply`.
template <typename T, typename Next,
          typename Value = typename ArgumentOf<decltype(std::function(std::declval<Next>()))>::type>
Reply<Value> then(Reply<T> reply, Next next) {
  return [fail = std::move(reply), go_on = std::move(next)](Result<Value> result) {
    if (!result) return fail(Failure(result.error()));
    if constexpr (std::is_void_v<Value>) {
      go_on();
    } else {
      go_on(std::move(*result));
    }
  };
}

using Step = std::function<void(const Reply<void>& done)>;

// Takes each step once the one before has succeeded. `done` gets the first error, if there is one.
inline void run_steps(std::deque<Step> steps, const Reply<void>& done) {
  if (steps.empty()) return done({});
  const Step first = std::move(steps.front());
  steps.pop_front();
  first(then(done, [rest = std::move(steps), done] { run_steps(rest, done); }));
}

}  // namespace interlock::engine
