// Sends checkpoints to the policy's witnesses, and keeps what they answer. No decision waits for one.
#pragma once

#include "engine/context/loop_state.h"
#include "engine/journal/journal.h"

namespace interlock::engine {

// For the loop's thread.
class Witnesses {
 public:
  Witnesses(net::Loop& loop, const LoopState& state, Journal& journal);
  ~Witnesses();

  void status(const Reply<Json>& reply);
  // Offers each the latest checkpoint now. `done` is called when all have answered or failed.
  void send(const net::Task& done);
  // The same after the daemon's last record, but it gives up soon.
  void finish(const net::Task& done);

 private:
  class Link;
  void follow_policy();

  net::Loop& loop_;
  const LoopState& state_;
  Journal& journal_;
  net::Timer soon_;
  net::Timer patience_;
  std::shared_ptr<Events::Listener> listener_;
  std::map<std::string, std::shared_ptr<Link>> links_;  // by key
};

}  // namespace interlock::engine
