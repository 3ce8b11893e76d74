#include "engine/agents/secret_store.h"

#include <array>

#include "audit/write/retired_keys.h"

namespace interlock::engine {
namespace {

// The terms are authenticated, so that an edit of the table cannot send a value elsewhere.
std::string context_of_secret(const std::string& agent_key, const std::string& name, const std::string& terms) {
  return fmt::format("interlock secret v1\n{}\n{}\n{}", agent_key, name, terms);
}

std::string context_of_authority(const std::string& agent_key) { return "interlock authority v1\n" + agent_key; }

Json secret_terms(const sandbox::Credential& credential) {
  return Json::object({{"to", credential.to.text()},
                       {"headers", credential.headers},
                       {"read_only", credential.read_only},
                       {"ca", credential.authorities}});
}

Json secret_fields(const Caller& agent, const std::string& name, std::string_view state, const std::string& by) {
  return Json::object({{"agent", agent.agent}, {"user", agent.user}, {"secret", name}, {"state", state}, {"by", by}});
}

}  // namespace

Result<void> SecretStore::migrate(Database& database) {
  static constexpr std::array kSteps = {R"sql(
    CREATE TABLE secrets(
      agent TEXT NOT NULL, name TEXT NOT NULL, terms TEXT NOT NULL, key INTEGER NOT NULL, sealed BLOB NOT NULL,
      record INTEGER NOT NULL, PRIMARY KEY(agent, name));
    CREATE TABLE secret_authorities(
      agent TEXT PRIMARY KEY, certificate TEXT NOT NULL, key INTEGER NOT NULL, sealed BLOB NOT NULL);
  )sql"};
  return database.migrate("secrets", kSteps);
}

// Nothing if its key has been destroyed, or its row changed.
std::optional<std::string> SecretStore::unseal(int64_t key, const std::string& sealed, const std::string& context) {
  const Result<SecretKey> found = log_.key(key);
  return found ? found->open(sealed, context) : std::nullopt;
}

Result<void> SecretStore::provide_authority(const Caller& agent) {
  const std::string owner = agent.agent_key();
  TRY_SET(const std::optional<Row> known,
          log_.database().first("SELECT key, sealed FROM secret_authorities WHERE agent = ?", {owner}));
  if (known && unseal(known->integer(0), known->bytes(1), context_of_authority(owner))) return {};
  TRY_SET(const net::Identity made, net::make_authority("Interlock agent " + random_id(12)));
  TRY_SET(const audit::KeyId id, log_.new_key());
  TRY_SET(const SecretKey key, log_.key(id));
  return log_.database().run("INSERT OR REPLACE INTO secret_authorities VALUES(?, ?, ?, ?)",
                             {owner, made.certificate, id, Blob{key.seal(made.key, context_of_authority(owner))}});
}

Result<bool> SecretStore::retire(const std::string& agent_key, const std::string& name) {
  Database& database = log_.database();
  TRY_SET(const int64_t key,
          database.number("SELECT key FROM secrets WHERE agent = ? AND name = ?", {agent_key, name}));
  if (key == 0) return false;
  TRY(database.run("DELETE FROM secrets WHERE agent = ? AND name = ?", {agent_key, name}));
  TRY(audit::retire_key(log_, key));
  return true;
}

Result<Json> SecretStore::set(const Caller& agent, const sandbox::Credential& credential, const std::string& by) {
  const std::string owner = agent.agent_key();
  const Json terms = secret_terms(credential);
  TRY_SET(const bool replaces, retire(owner, credential.name));
  TRY_SET(const std::vector<Row> others,
          log_.database().all("SELECT name, terms FROM secrets WHERE agent = ?", {owner}));
  if (std::ssize(others) >= kMaxForOneAgent)
    return invalid("an agent can have {} secrets; remove one with `interlock secrets remove`", kMaxForOneAgent);
  for (const Row& other : others) {
    // They share connections, and each must go only to a server that its own authority vouches for.
    const Json theirs = Json::parse(other.bytes(1)).value_or(Json());
    if (theirs["to"] == terms["to"] && theirs["ca"] != terms["ca"]) {
      return invalid("{} goes to {} too, and trusts other authorities; give both the same --ca, or remove it first",
                     other.bytes(0), credential.to.text());
    }
  }
  TRY(provide_authority(agent));
  TRY_SET(const audit::KeyId id, log_.new_key());
  TRY_SET(const SecretKey key, log_.key(id));
  Json fields = secret_fields(agent, credential.name, replaces ? "replaced" : "set", by);
  fields.set("read_only", credential.read_only);
  TRY_SET(const int64_t record, log_.append("secret", fields, audit::kSystemKey, terms));
  const std::string sealed = key.seal(credential.value, context_of_secret(owner, credential.name, terms.dump()));
  TRY(log_.database().run("INSERT INTO secrets VALUES(?, ?, ?, ?, ?, ?)",
                          {owner, credential.name, terms.dump(), id, Blob{sealed}, record}));
  return fields.set("record", record).set("to", terms["to"]).set("placeholder", credential.placeholder());
}

Result<Json> SecretStore::remove(const Caller& agent, const std::string& name, const std::string& by) {
  TRY_SET(const bool was_there, retire(agent.agent_key(), name));
  if (!was_there) return invalid("the agent {} has no such secret; `interlock secrets list` shows them", agent.agent);
  Json fields = secret_fields(agent, name, "removed", by);
  TRY_SET(const int64_t record, log_.append("secret", fields));
  return fields.set("record", record);
}

Result<Json> SecretStore::list() {
  TRY_SET(const std::vector<Row> rows,
          log_.database().all("SELECT agent, name, terms, key, sealed, record FROM secrets ORDER BY agent, name"));
  Json list = Json::Array();
  for (const Row& row : rows) {
    TRY_SET(Json view, Json::parse(row.bytes(2)));
    TRY_SET(const Json record, log_.envelope(row.integer(5)));
    const std::optional<std::string> value =
        unseal(row.integer(3), row.bytes(4), context_of_secret(row.bytes(0), row.bytes(1), row.bytes(2)));
    for (const char* field : {"agent", "user", "secret", "by", "time"}) view.set(field, record[field]);
    view.set("record", row.integer(5)).set("usable", value.has_value());
    view.set("placeholder", sandbox::Credential{row.bytes(1)}.placeholder());
    view.set("ca", !view["ca"].string().empty());
    list.push(std::move(view));
  }
  return list;
}

Result<sandbox::AgentSecrets> SecretStore::load(const std::string& agent_key) {
  Database& database = log_.database();
  sandbox::AgentSecrets secrets;
  TRY_SET(
      const std::vector<Row> rows,
      database.all("SELECT name, terms, key, sealed, record FROM secrets WHERE agent = ? ORDER BY name", {agent_key}));
  for (const Row& row : rows) {
    std::optional<std::string> value =
        unseal(row.integer(2), row.bytes(3), context_of_secret(agent_key, row.bytes(0), row.bytes(1)));
    if (!value) continue;
    TRY_SET(const Json terms, Json::parse(row.bytes(1)));
    TRY_SET(const Endpoint to, Endpoint::parse(terms["to"].string()));
    secrets.credentials.push_back({row.bytes(0), std::move(*value), to, terms["headers"].strings(),
                                   terms["read_only"].boolean(), terms["ca"].string(), row.integer(4)});
  }
  if (secrets.credentials.empty()) return secrets;
  TRY_SET(const std::optional<Row> row,
          database.first("SELECT certificate, key, sealed FROM secret_authorities WHERE agent = ?", {agent_key}));
  const std::optional<std::string> key =
      row ? unseal(row->integer(1), row->bytes(2), context_of_authority(agent_key)) : std::nullopt;
  if (!row || !key)
    return unavailable("the key of this agent's authority is lost; `interlock secrets set` makes a new one");
  secrets.authority = {row->bytes(0), *key};
  return secrets;
}

Result<SecretStore::Destroyed> SecretStore::destroy_all(const std::string& agent_key) {
  Database& database = log_.database();
  Destroyed destroyed;
  TRY_SET(const std::vector<Row> rows,
          database.all("SELECT name, key FROM secrets WHERE agent = ? ORDER BY name", {agent_key}));
  for (const Row& row : rows) {
    destroyed.secrets.push_back(row.bytes(0));
    destroyed.keys.push_back(row.integer(1));
  }
  TRY_SET(const int64_t authority, database.number("SELECT key FROM secret_authorities WHERE agent = ?", {agent_key}));
  destroyed.authority = authority != 0;
  if (destroyed.authority) destroyed.keys.push_back(authority);
  if (destroyed.keys.empty()) return destroyed;
  TRY(log_.destroy_keys(destroyed.keys));
  for (const audit::KeyId key : destroyed.keys) TRY(audit::retire_key(log_, key));
  TRY(database.run("DELETE FROM secrets WHERE agent = ?", {agent_key}));
  TRY(database.run("DELETE FROM secret_authorities WHERE agent = ?", {agent_key}));
  return destroyed;
}

}  // namespace interlock::engine
