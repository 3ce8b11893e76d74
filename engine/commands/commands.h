// Takes a command from its decision, through its session's sandbox, to the record of its outcome. For the loop's
// thread.
#pragma once

#include "engine/commands/supervisor.h"

namespace interlock::engine {

class Commands {
 public:
  Commands(net::Loop& loop, const CommandServices& services) : loop_(loop), services_(services) {}

  // `reply` comes once the outcome is recorded, or at once if the command is not allowed.
  void exec(Call call, Follower follower, const Reply<Json>& reply);

 private:
  void run(const Call& call, Judgement judgement, Follower follower, const Reply<Json>& reply);
  // Without an `outcome`, what became of the command is unknown.
  void finish(Judgement judgement, std::optional<sandbox::Outcome> outcome);

  net::Loop& loop_;
  CommandServices services_;
};

}  // namespace interlock::engine
