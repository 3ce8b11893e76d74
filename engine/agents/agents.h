// The named agents. A row only points to the `agent` record that says what the agent now is, and adds the hash of its
// token. For the journal's thread alone.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "audit/write/log.h"
#include "engine/call/call.h"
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

  Caller caller() const { return {name, user}; }
};

// A token is random, and so needs no slow hash.
std::string hash_of_token(std::string_view token);
// Whether `path` is one of these folders, or beneath one.
bool is_among(const std::string& path, const Strings& folders);

class Agents {
 public:
  static Result<void> migrate(Database& database);
  explicit Agents(audit::Log& log) : log_(log) {}

  // These two leave out the deleted, but not those whose deletion is under way.
  Result<std::vector<Agent>> all();
  Result<Agent> named(const std::string& name);
  Result<Agent> of_user(uid_t user);
  Result<int64_t> latest_record(uid_t user);
  // Appends an `agent` record of what it now is, with these fields too.
  Result<void> save(Agent& agent, Json fields);

 private:
  Result<std::vector<Agent>> select(std::string_view condition, Database::Values values);

  audit::Log& log_;
};

// What judges this agent's calls. It is made anew each time, so it is not for the path of a call.
Result<std::shared_ptr<const rules::Policy>> policy_of(audit::Log& log, std::shared_ptr<const rules::Policy> host,
                                                       const Caller& caller);
// The host's, with that policy and a named agent's folders.
Result<Context> setting_of(audit::Log& log, Context host, const Caller& caller);

// A named agent has one owner. Each `default` is owned by the person who is its user.
Result<bool> owns(audit::Log& log, const Approver& person, const Caller& agent);

// Whom an operator means: an active named agent, or `default` of `user`, which is the daemon's own if none is given.
// The session is empty.
Result<Caller> find_agent(audit::Log& log, const std::string& name, std::optional<int64_t> user = {});

}  // namespace interlock::engine
