#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/engine.h"

namespace interlock::engine {

// Makes the running daemon follow the table of agents, and takes deletions through their steps, those that a crash cut
// short too. For the loop's thread.
class AgentKeeper {
 public:
  AgentKeeper(net::Loop& loop, Engine& engine);

  // After any attempt to change this agent, since work that was given up on may have been committed all the same. For
  // one that is being deleted, `done` gets the record of that. What fails is tried again every few seconds.
  void catch_up(const std::string& name, Reply<Json> done);

 private:
  void try_again();
  void start_deletion(const Agent& agent, Reply<Json> done);
  void clear(const Agent& agent);
  void destroy(const Agent& agent);
  void erase(const Agent& agent);
  void conclude(const Agent& agent);
  void end_deletion(const Agent& agent, const Result<Json>& result);
  void fall_behind(const std::string& name);
  // Runs `work` in the journal and goes on with its value, or ends the deletion with its error.
  template <typename T>
  void step(const Agent& agent, std::function<Result<T>(audit::Log&)> work, std::function<void(Result<T>)> next);

  Engine& engine_;
  net::Timer retry_;
  std::set<std::string> behind_;
  std::set<std::string> awaiting_erasure_;
  std::map<uid_t, std::vector<Reply<Json>>> deleting_;
};

}  // namespace interlock::engine
