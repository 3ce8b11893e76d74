#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/json/json.h"

namespace interlock::engine {

// Word of the records that concern operators, once they are durable. For the loop's thread.
class Events {
 public:
  using Listener = std::function<void(const Json& envelope)>;

  static bool concerns_operators(const Json& envelope);

  // For as long as the handle is kept.
  [[nodiscard]] std::shared_ptr<Listener> subscribe(Listener listener);
  void publish(const Json& envelope);

 private:
  std::vector<std::weak_ptr<Listener>> listeners_;
};

}  // namespace interlock::engine
