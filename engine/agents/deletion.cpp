#include "engine/agents/deletion.h"

#include "approvals/grants/grants.h"
#include "audit/read/erasures.h"
#include "engine/agents/secret_store.h"
#include "engine/agents/storage_table.h"
#include "engine/call/records.h"
#include "engine/consent/granting.h"
#include "engine/consent/voiding.h"
#include "engine/retention/erasure.h"
#include "engine/retention/legal_holds.h"

namespace interlock::engine {
namespace {

using audit::Log;

// So that other agents' calls wait a few milliseconds at most.
constexpr int64_t kSessionsClearedAtOnce = 64;

// How far a deletion has come. It is saved in the transaction of each step, so nothing is counted twice or lost.
struct Progress {
  int64_t begun = 0;  // the record
  int64_t last_session = 0;
  Json destroyed;

  static Result<Progress> of(Log& log, const Agent& agent) {
    TRY_SET(const std::optional<Row> row,
            log.database().first("SELECT destroyed FROM agents WHERE user = ? AND state = 1", {agent.user}));
    if (!row) return invalid("the agent {} is not being deleted", agent.name);
    TRY_SET(const Json stored, Json::parse(row->bytes(0)));
    // An edited table must not get anything destroyed that no record names.
    TRY_SET(const Json record, log.envelope(stored["begun"].integer()));
    if (record["kind"] != Json("deletion") || record["state"] != Json("begun") || record["user"] != Json(agent.user))
      return unavailable("the table of agents was altered; run `interlock audit verify`");
    return Progress{stored["begun"].integer(), stored["last_session"].integer(), stored["destroyed"]};
  }

  void add(std::string_view what, int64_t count) { destroyed.set(what, destroyed[what].integer() + count); }
  void add_key(audit::KeyId key) {
    Json::Array keys = destroyed["keys"].items();
    add_once(keys, Json(key));
    destroyed.set("keys", std::move(keys));
  }

  Result<void> save(Log& log, const Agent& agent) const {
    const Json stored = Json::object({{"begun", begun}, {"last_session", last_session}, {"destroyed", destroyed}});
    return log.database().run("UPDATE agents SET state = 1, token_hash = x'', destroyed = ? WHERE user = ?",
                              {stored.dump(), agent.user});
  }
};

Json deletion_fields(const Agent& agent, std::string_view state, const Json& by) {
  return Json::object({{"agent", agent.name}, {"user", agent.user}, {"state", state}, {"by", by}});
}

// A hold may be placed while a deletion is under way, or while a crash has it waiting.
Result<Progress> progress_unless_held(Log& log, const Agent& agent) {
  TRY_SET(const std::string hold, hold_on_agent(log, agent.caller()));
  if (!hold.empty()) return deletion_held(agent.name, hold);
  return Progress::of(log, agent);
}

Result<int64_t> delete_rows(Log& log, std::string_view rows, const SqlValue& owner) {
  TRY(log.database().run(fmt::format("DELETE FROM {}", rows), {owner}));
  return log.database().number("SELECT changes()");
}

}  // namespace

Result<Json> begin_deletion(Log& log, const Approver& by, const std::string& name, bool erase, const std::string& why) {
  if (lower(trim(name)) == kDefaultAgent)
    return invalid("\"{0}\" cannot be deleted; `interlock stop --agent {0}` stops it", kDefaultAgent);
  TRY_SET(const Agent agent, Agents(log).named(name));
  Json fields = deletion_fields(agent, "begun", by.name).set("erase", erase);
  const bool is_under_way = agent.state == Agent::State::deleting;
  Progress progress;
  if (is_under_way) {
    TRY_SET(progress, Progress::of(log, agent));
    TRY_SET(const Json begun, log.envelope(progress.begun));
    if (!erase || begun["erase"].boolean()) return fields;
    // Its sessions are gone through again, to erase them this time.
    progress.last_session = 0;
    progress.destroyed.erase("sessions");
  }
  TRY_SET(const std::string hold, hold_on_agent(log, agent.caller()));
  if (!hold.empty()) fields.set("state", "refused").set("hold", hold);
  TRY_SET(progress.begun, log.append("deletion", fields, audit::kSystemKey, Json().set("why", why)));
  if (!hold.empty()) return fields;
  // Or an older copy of the log could be put back, and the agent with it.
  log.keep_checkpoint();
  TRY(progress.save(log, agent));
  return fields;
}

Failure deletion_held(const std::string& agent, const std::string& hold) {
  return invalid(
      "the legal hold {0} keeps what the agent {1} has; `interlock audit holds` shows it, and `interlock stop --agent "
      "{1}` stops the agent meanwhile",
      hold, agent);
}

Result<void> void_consent_for(Log& log, const Agent& agent) {
  TRY_SET(Progress progress, Progress::of(log, agent));
  const std::string key = agent.caller().agent_key();
  TRY_SET(std::vector<approvals::Request> open, approvals::Requests(log.database()).open_of_agent(key));
  for (approvals::Request& request : open) TRY(make_void(log, request, "deletion"));
  TRY_SET(const std::vector<approvals::Grant> grants, approvals::Grants(log.database()).of_agent(key));
  for (const approvals::Grant& grant : grants)
    TRY(end_grant(log, grant, Json::object({{"state", "void"}, {"cause", "deletion"}})));
  progress.add("requests", std::ssize(open));
  progress.add("grants", std::ssize(grants));
  return progress.save(log, agent);
}

// A session's row stays, since retention and a later erasure find its payloads by it.
Result<bool> clear_sessions(Log& log, const Agent& agent) {
  TRY_SET(Progress progress, progress_unless_held(log, agent));
  TRY_SET(const Entry begun, Entry::read(log, progress.begun));
  TRY_SET(const std::vector<Row> sessions,
          log.database().all("SELECT id FROM sessions WHERE id > ? AND agent = ? AND user = ? ORDER BY id LIMIT ?",
                             {progress.last_session, agent.name, agent.user, kSessionsClearedAtOnce}));
  for (const Row& session : sessions) {
    const int64_t id = session.integer(0);
    for (const char* rows : {"calls WHERE session = ?", "words WHERE session = ?"}) TRY(delete_rows(log, rows, id));
    TRY(delete_rows(log, "counts WHERE scope = ?", std::to_string(id)));
    if (begun.envelope["erase"].boolean())
      TRY(begin_erasure(log, id, begun.envelope["by"].string(), begun.payload["why"].string()));
    progress.last_session = id;
  }
  progress.add("sessions", std::ssize(sessions));
  TRY(progress.save(log, agent));
  return std::ssize(sessions) == kSessionsClearedAtOnce;
}

Result<void> destroy_belongings(Log& log, const Agent& agent, const std::string& home) {
  TRY_SET(Progress progress, progress_unless_held(log, agent));
  const std::string key = agent.caller().agent_key();
  for (const char* rows : {"votes WHERE request IN (SELECT id FROM requests WHERE agent = ?)",
                           "requests WHERE agent = ?", "counts WHERE scope = ?", "listed_changes WHERE agent = ?"}) {
    TRY(delete_rows(log, rows, key));
  }
  TRY_SET(const int64_t definitions, delete_rows(log, "definitions WHERE agent = ?", key));
  progress.add("definitions", definitions);

  TRY_SET(const Json begun, log.envelope(progress.begun));
  TRY_SET(const SecretStore::Destroyed secrets, SecretStore(log).destroy_all(key));
  progress.add("secrets", std::ssize(secrets.secrets));
  progress.add("authorities", secrets.authority ? 1 : 0);
  for (const audit::KeyId id : secrets.keys) progress.add_key(id);

  // From this record on the storage is destroyed whatever happens, so it is written where a hold was looked for.
  TRY_SET(const StorageTable::Doom doom, StorageTable(log, home).doom(agent.caller(), begun["by"].string()));
  if (doom.row) {
    progress.destroyed.set("storage", 1);
    progress.add_key(doom.row->key);
  }
  if (begun["erase"].boolean()) TRY(erase_agent_records(log, agent, begun["by"].string()));
  return progress.save(log, agent);
}

Result<std::string> deleted_by(Log& log, const Agent& agent) {
  TRY_SET(const Progress progress, Progress::of(log, agent));
  TRY_SET(const Json begun, log.envelope(progress.begun));
  return begun["by"].string();
}

Result<Json> finish_deletion(Log& log, const Agent& agent) {
  TRY_SET(const Progress progress, Progress::of(log, agent));
  TRY_SET(const Json begun, log.envelope(progress.begun));
  // A second request has added erasure since the sessions were gone through.
  TRY_SET(const bool is_erased, audit::is_key_erased(log.database(), agent.key));
  if (begun["erase"].boolean() && !is_erased) return unavailable("its payloads are still to be erased");
  Json fields = deletion_fields(agent, "done", begun["by"]);
  fields.set("begun", progress.begun).set("erase", begun["erase"]).set("destroyed", progress.destroyed);
  TRY_SET(const int64_t record, log.append("deletion", fields));
  log.keep_checkpoint();
  TRY(log.database().run("UPDATE agents SET state = 2, destroyed = '{}' WHERE user = ?", {agent.user}));
  return fields.set("record", record);
}

}  // namespace interlock::engine
