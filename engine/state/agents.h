// The named agents. A row only points to the `agent` record that says what the agent now is, and adds the hash of its
// token.
#pragma once

#include <sys/types.h>

#include "audit/write/log.h"
#include "base/sqlite/table.h"
#include "model/people/caller.h"
#include "model/people/roster.h"

namespace interlock::engine {

struct Agent {
  // Stored as numbers.
  enum class State { active = 0, deleting = 1, deleted = 2 };

  std::string name;
  uid_t user = 0;  // never given to another
  State state = State::active;
  std::string token_hash;
  audit::KeyId key = 0;  // of its `agent` records' payloads
  int64_t created = 0;   // the first of those records, and the latest
  int64_t record = 0;
  std::string owner;
  Strings folders;
  std::string policy;  // its own text; empty for none

  AgentId id() const { return {name, user}; }
  // The payload of its records.
  void fields(auto& f) { f.always("folders", folders, "policy", policy); }
};

// How far a deletion has come. It is saved in the transaction of each step, so nothing is counted twice or lost.
struct DeletionProgress {
  int64_t begun = 0;  // the record
  int64_t last_session = 0;
  record::Destroyed destroyed;
  void fields(auto& f) { f.always("begun", begun, "last_session", last_session, "destroyed", destroyed); }
};

// A token is random, and so needs no slow hash.
std::string hash_of_token(std::string_view token);
// Whether `path` is one of these folders, or beneath one.
bool is_among(const std::string& path, const Strings& folders);

class Agents : public Table {
 public:
  Agents(Database& database, audit::Log& log) : Table(database), log_(log) {}
  Result<void> migrate();

  // These two leave out the deleted, but not those whose deletion is under way.
  Result<std::vector<Agent>> all();
  Result<Agent> named(const std::string& name);
  Result<Agent> of_user(uid_t user);
  Result<int64_t> latest_record(uid_t user);
  // Whom an operator means: an active named agent, or `default` of `user`, which is the daemon's own if none is given.
  Result<AgentId> find(const std::string& name, std::optional<int64_t> user = {});
  // A named agent has one owner. Each `default` is owned by the person who is its user.
  Result<bool> is_owner(const Approver& person, const AgentId& agent);
  // These two count the deleted.
  Result<bool> has_had(const std::string& name);
  Result<bool> has_given(uid_t user);

  // Appends an `agent` record of what it now is.
  Result<void> save(Agent& agent, const std::string& by, const Strings& changes);

  // Fails unless it is being deleted. From the first save on, it is, and its token is refused.
  Result<DeletionProgress> progress_of(const Agent& agent);
  Result<void> save_progress(const Agent& agent, const DeletionProgress& progress);
  Result<void> set_deleted(const Agent& agent);

 private:
  Result<std::vector<Agent>> select(std::string_view condition, Database::Values values);

  audit::Log& log_;
};

}  // namespace interlock::engine
