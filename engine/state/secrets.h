// Each agent's secrets and certificate authority. Each is sealed under a key of its own from the log's keyring, so it
// is gone for good once that key is destroyed.
#pragma once

#include "audit/write/log.h"
#include "base/sqlite/table.h"
#include "model/people/caller.h"
#include "sandbox/interface/credential.h"

namespace interlock::engine {

class Secrets : public Table {
 public:
  static constexpr int64_t kMaxForOneAgent = 64;

  struct Destroyed {
    Strings secrets;  // their names
    bool authority = false;
    std::vector<audit::KeyId> keys;
  };

  Secrets(Database& database, audit::Log& log) : Table(database), log_(log) {}
  Result<void> migrate();

  // Both append a `secret` record and return its fields, with its index as `record`. The key of a value that is gone is
  // only retired: call `Log::destroy_retired_keys` once the record is durable.
  Result<Json> set(const AgentId& agent, const sandbox::Credential& credential, const std::string& by);
  Result<Json> remove(const AgentId& agent, const std::string& name, const std::string& by);
  // Of every agent, without their values.
  Result<Json> list();
  // One whose key is lost, as after a restore, is left out.
  Result<sandbox::AgentSecrets> load(const std::string& agent_key);

  // Destroys an agent's secrets, its authority and their keys at once, so the decision to do it must be durable
  // already. It appends no record. It is safe to repeat, and says the same until a transaction with it has committed.
  Result<Destroyed> destroy_all(const std::string& agent_key);

 private:
  Result<void> provide_authority(const AgentId& agent);
  // Returns whether there was one.
  Result<bool> retire(const std::string& agent_key, const std::string& name);
  std::optional<std::string> unseal(int64_t key, const std::string& sealed, const std::string& context);

  audit::Log& log_;
};

}  // namespace interlock::engine
