#pragma once

#include <memory>

#include "model/records/record.h"

namespace interlock::engine {

// Word of the records that concern operators, once they are durable. For the loop's thread.
class Events {
 public:
  using Listener = std::function<void(const record::Record& record)>;

  static bool concerns_operators(const record::Record& record);

  // For as long as the handle is kept.
  [[nodiscard]] std::shared_ptr<Listener> subscribe(Listener listener);
  void publish(const record::Record& record);

 private:
  std::vector<std::weak_ptr<Listener>> listeners_;
};

}  // namespace interlock::engine
