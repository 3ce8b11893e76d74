// Makes the running daemon follow the table of agents, and takes deletions through their steps, those that a crash cut
// short too. For the loop's thread.
#pragma once

#include "engine/commands/stop_button.h"
#include "engine/retention/eraser.h"
#include "engine/tools/lasting_homes.h"

namespace interlock::engine {

class AgentDeleter {
 public:
  AgentDeleter(net::Loop& loop, LoopState& state, Journal& journal, sandbox::Pool& pool, StorageManager& storages,
               LastingHomes& homes, Eraser& eraser, StopButton& stop_button);

  // After any attempt to change this agent, since work that was given up on may have been committed all the same. For
  // one that is being deleted, `done` gets the record of that. What fails is tried again every few seconds.
  void catch_up(const std::string& name, const Reply<Json>& done);

 private:
  void try_again();
  void fall_behind(const std::string& name);
  void run_deletion(const Agent& agent, const Reply<Json>& done);
  void clear(const Agent& agent, const Reply<void>& done);
  void lift_stop(const Agent& agent, const Reply<void>& done);
  // Does one of deletion.h's steps in the journal.
  template <typename T>
  void commit(Result<T> (*work)(Store&, const Agent&), const Agent& agent, const std::type_identity_t<Reply<T>>& reply);

  LoopState& state_;
  Journal& journal_;
  sandbox::Pool& pool_;
  StorageManager& storages_;
  LastingHomes& homes_;
  Eraser& eraser_;
  StopButton& stop_button_;
  net::Timer retry_;
  std::set<std::string> behind_;
  std::set<std::string> awaiting_erasure_;
  std::map<uid_t, std::vector<Reply<Json>>> deleting_;
};

}  // namespace interlock::engine
