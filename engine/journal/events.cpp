#include "engine/journal/events.h"

#include <algorithm>
#include <array>

namespace interlock::engine {

bool Events::concerns_operators(const Json& envelope) {
  constexpr std::array<std::string_view, 9> kKinds = {"approval", "grant",  "halt",   "resume", "enrol",
                                                      "revoke",   "policy", "secret", "alarm"};
  const bool uses_consent = envelope["kind"].string() == "decision" && envelope["verdict"].string() == "allow" &&
                            (envelope.find("approval") != nullptr || envelope.find("grants") != nullptr);
  return envelope["opens"].boolean() || uses_consent || std::ranges::count(kKinds, envelope["kind"].string()) > 0;
}

std::shared_ptr<Events::Listener> Events::subscribe(Listener listener) {
  auto handle = std::make_shared<Listener>(std::move(listener));
  std::erase_if(listeners_, [](const std::weak_ptr<Listener>& one) { return one.expired(); });
  listeners_.push_back(handle);
  return handle;
}

void Events::publish(const Json& envelope) {
  // A copy, since a listener may bring another.
  for (const std::weak_ptr<Listener>& listener : std::vector(listeners_)) {
    if (const auto live = listener.lock()) (*live)(envelope);
  }
}

}  // namespace interlock::engine
