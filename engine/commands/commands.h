// Takes a command from its decision, through its session's sandbox, to the record of its outcome. For the loop's
// thread.
#pragma once

#include "engine/commands/supervisor.h"
#include "engine/shadow/shadows.h"
#include "engine/tools/lasting_homes.h"
#include "engine/tools/user_tools.h"

namespace interlock::engine {

class Commands {
 public:
  Commands(net::Loop& loop, const CommandServices& services, LastingHomes& homes, Shadows& shadows)
      : loop_(loop), services_(services), homes_(homes), shadows_(shadows) {}

  // `reply` comes once the outcome is recorded, or at once if the command is not allowed.
  void exec(Call call, Follower follower, const Reply<Json>& reply);

 private:
  void run(const Call& call, Judgement judgement, Follower follower, const Reply<Json>& reply);
  // Without an `outcome`, what became of the command is unknown.
  void finish(Judgement judgement, std::optional<sandbox::Outcome> outcome);
  void tell_of_limits(const sandbox::Outcome& outcome);

  net::Loop& loop_;
  CommandServices services_;
  LastingHomes& homes_;
  Shadows& shadows_;
  UserTools tools_;
  bool has_told_of_limits_ = false;
};

}  // namespace interlock::engine
