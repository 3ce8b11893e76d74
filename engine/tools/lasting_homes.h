// The homes that outlast a sandbox: one for each agent, user and workspace, in Interlock's own home. They are for
// caches, so any of them may be thrown away. For the loop's thread.
#pragma once

#include "engine/call/folders.h"
#include "engine/journal/journal.h"
#include "engine/journal/workers.h"
#include "sandbox/workspace/workspace.h"

namespace interlock::engine {

class LastingHomes {
 public:
  LastingHomes(net::Loop& loop, Journal& journal, const std::string& interlock_home);
  ~LastingHomes() { is_closing_ = true; }

  // Makes it if need be, and adds it to `workspace`. Returns its folder, which is empty if this command gets none.
  Result<std::string> add_to(sandbox::WorkspaceSpec& workspace, const Context& context, const Caller& caller,
                             const Folders& folders);

  // The folder, made if need be, in which a confined agent of this name keeps its history for the workspace. It is
  // deleted as a home is, except when that is full.
  Result<std::string> history_of(const std::string& name, const Caller& caller, const Folders& folders);

  // A sandbox that has it is replaced at its next command.
  void discard(const std::string& folder);
  // All of an agent's. `done` hears once their files are gone.
  void discard_all(const AgentId& agent, const Reply<void>& done);
  // Deletes what an erasure, a crash or a stop has left. It is cheap if there is nothing.
  void tidy();

 private:
  Result<std::string> provide(const Caller& caller, const Folders& folders, const std::string& ending);
  Result<void> set_aside(const std::string& folder);
  void sweep(const Reply<void>& done);
  void expire();

  Journal& journal_;
  std::string top_;
  net::Timer expiry_;
  std::vector<Reply<void>> in_sweep_;
  std::vector<Reply<void>> awaiting_sweep_;
  bool has_failed_ = false;  // the last sweep. `tidy` then waits an hour
  std::atomic<bool> is_closing_ = false;
  Workers workers_;  // last, so that its threads end first
};

// That of the session's workspace, for an erasure. For the journal's thread, or for when no daemon runs.
Result<void> discard_home_of(Store& store, const Session& session);

}  // namespace interlock::engine
