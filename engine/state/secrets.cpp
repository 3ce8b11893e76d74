#include "engine/state/secrets.h"

namespace interlock::engine {
namespace {

// The terms are authenticated, so that an edit of the table cannot send a value elsewhere.
std::string context_of_secret(const std::string& agent_key, const std::string& name, const std::string& terms) {
  return fmt::format("interlock secret v1\n{}\n{}\n{}", agent_key, name, terms);
}

std::string context_of_authority(const std::string& agent_key) { return "interlock authority v1\n" + agent_key; }

// Where a secret may go, and how.
struct SecretTerms {
  std::string to;
  Strings headers;
  bool read_only = false;
  std::string ca;
  void fields(auto& f) { f.always("to", to, "headers", headers, "read_only", read_only, "ca", ca); }
};

SecretTerms terms_in(const std::string& stored) {
  return codec::read<SecretTerms>(Json::parse(stored).value_or(Json()));
}

}  // namespace

Result<void> Secrets::migrate() {
  static constexpr std::array kSteps = {R"sql(
    CREATE TABLE secrets(
      agent TEXT NOT NULL, name TEXT NOT NULL, terms TEXT NOT NULL, key INTEGER NOT NULL, sealed BLOB NOT NULL,
      record INTEGER NOT NULL, PRIMARY KEY(agent, name));
    CREATE TABLE secret_authorities(
      agent TEXT PRIMARY KEY, certificate TEXT NOT NULL, key INTEGER NOT NULL, sealed BLOB NOT NULL);
  )sql"};
  return database_.migrate("secrets", kSteps);
}

// Nothing if its key has been destroyed, or its row changed.
std::optional<std::string> Secrets::unseal(int64_t key, const std::string& sealed, const std::string& context) {
  const Result<SecretKey> found = log_.key(key);
  return found ? found->open(sealed, context) : std::nullopt;
}

Result<void> Secrets::provide_authority(const AgentId& agent) {
  const std::string owner = agent.agent_key();
  TRY_SET(const std::optional<Row> known,
          database_.first("SELECT key, sealed FROM secret_authorities WHERE agent = ?", {owner}));
  if (known && unseal(known->integer(0), known->bytes(1), context_of_authority(owner))) return {};
  TRY_SET(const net::Identity made, net::make_authority("Interlock agent " + random_id(12)));
  TRY_SET(const audit::KeyId id, log_.new_key());
  TRY_SET(const SecretKey key, log_.key(id));
  return database_.run("INSERT OR REPLACE INTO secret_authorities VALUES(?, ?, ?, ?)",
                       {owner, made.certificate, id, Blob{key.seal(made.key, context_of_authority(owner))}});
}

Result<bool> Secrets::retire(const std::string& agent_key, const std::string& name) {
  TRY_SET(const int64_t key,
          database_.number("SELECT key FROM secrets WHERE agent = ? AND name = ?", {agent_key, name}));
  if (key == 0) return false;
  TRY(database_.run("DELETE FROM secrets WHERE agent = ? AND name = ?", {agent_key, name}));
  TRY(log_.retire_key(key));
  return true;
}

Result<Json> Secrets::set(const AgentId& agent, const sandbox::Credential& credential, const std::string& by) {
  const std::string owner = agent.agent_key();
  const Json terms =
      codec::write(SecretTerms{credential.to.text(), credential.headers, credential.read_only, credential.authorities});
  TRY_SET(const bool replaces, retire(owner, credential.name));
  TRY_SET(const std::vector<Row> others, database_.all("SELECT name, terms FROM secrets WHERE agent = ?", {owner}));
  if (std::ssize(others) >= kMaxForOneAgent)
    return invalid("an agent can have {} secrets; remove one with `interlock secrets remove`", kMaxForOneAgent);
  for (const Row& other : others) {
    // They share connections, and each must go only to a server that its own authority vouches for.
    const SecretTerms theirs = terms_in(other.bytes(1));
    if (theirs.to == credential.to.text() && theirs.ca != credential.authorities) {
      return invalid("{} goes to {} too, and trusts other authorities; give both the same --ca, or remove it first",
                     other.bytes(0), credential.to.text());
    }
  }
  TRY(provide_authority(agent));
  TRY_SET(const audit::KeyId id, log_.new_key());
  TRY_SET(const SecretKey key, log_.key(id));
  const record::Secret secret{{agent.agent, agent.user},
                              credential.name,
                              replaces ? record::Secret::State::replaced : record::Secret::State::set,
                              by,
                              credential.read_only};
  TRY_SET(const int64_t record, log_.append(secret, audit::kSystemKey, terms));
  const std::string sealed = key.seal(credential.value, context_of_secret(owner, credential.name, terms.dump()));
  TRY(database_.run("INSERT INTO secrets VALUES(?, ?, ?, ?, ?, ?)",
                    {owner, credential.name, terms.dump(), id, Blob{sealed}, record}));
  return record::receipt(secret, record).set("to", credential.to.text()).set("placeholder", credential.placeholder());
}

Result<Json> Secrets::remove(const AgentId& agent, const std::string& name, const std::string& by) {
  TRY_SET(const bool was_there, retire(agent.agent_key(), name));
  if (!was_there) return invalid("the agent {} has no such secret; `interlock secrets list` shows them", agent.agent);
  const record::Secret secret{{agent.agent, agent.user}, name, record::Secret::State::removed, by};
  TRY_SET(const int64_t record, log_.append(secret));
  return record::receipt(secret, record);
}

Result<Json> Secrets::list() {
  TRY_SET(const std::vector<Row> rows,
          database_.all("SELECT agent, name, terms, key, sealed, record FROM secrets ORDER BY agent, name"));
  Json list = Json::Array();
  for (const Row& row : rows) {
    const SecretTerms terms = terms_in(row.bytes(2));
    TRY_SET(const record::Record set, log_.read(row.integer(5)));
    const std::optional<std::string> value =
        unseal(row.integer(3), row.bytes(4), context_of_secret(row.bytes(0), row.bytes(1), row.bytes(2)));
    Json view =
        codec::write(terms).set("ca", !terms.ca.empty()).set("secret", row.bytes(1)).set("usable", value.has_value());
    view.set("agent", set.subject().agent).set("user", set.subject().user).set("by", set.by()).set("time", set.time);
    view.set("record", set.index).set("placeholder", sandbox::Credential{row.bytes(1)}.placeholder());
    list.push(std::move(view));
  }
  return list;
}

Result<sandbox::AgentSecrets> Secrets::load(const std::string& agent_key) {
  sandbox::AgentSecrets secrets;
  TRY_SET(
      const std::vector<Row> rows,
      database_.all("SELECT name, terms, key, sealed, record FROM secrets WHERE agent = ? ORDER BY name", {agent_key}));
  for (const Row& row : rows) {
    std::optional<std::string> value =
        unseal(row.integer(2), row.bytes(3), context_of_secret(agent_key, row.bytes(0), row.bytes(1)));
    if (!value) continue;
    const SecretTerms terms = terms_in(row.bytes(1));
    TRY_SET(const Endpoint to, Endpoint::parse(terms.to));
    secrets.credentials.push_back(
        {row.bytes(0), std::move(*value), to, terms.headers, terms.read_only, terms.ca, row.integer(4)});
  }
  if (secrets.credentials.empty()) return secrets;
  TRY_SET(const std::optional<Row> row,
          database_.first("SELECT certificate, key, sealed FROM secret_authorities WHERE agent = ?", {agent_key}));
  const std::optional<std::string> key =
      row ? unseal(row->integer(1), row->bytes(2), context_of_authority(agent_key)) : std::nullopt;
  if (!row || !key)
    return unavailable("the key of this agent's authority is lost; `interlock secrets set` makes a new one");
  secrets.authority = {row->bytes(0), *key};
  return secrets;
}

Result<Secrets::Destroyed> Secrets::destroy_all(const std::string& agent_key) {
  Destroyed destroyed;
  TRY_SET(const std::vector<Row> rows,
          database_.all("SELECT name, key FROM secrets WHERE agent = ? ORDER BY name", {agent_key}));
  for (const Row& row : rows) {
    destroyed.secrets.push_back(row.bytes(0));
    destroyed.keys.push_back(row.integer(1));
  }
  TRY_SET(const int64_t authority, database_.number("SELECT key FROM secret_authorities WHERE agent = ?", {agent_key}));
  destroyed.authority = authority != 0;
  if (destroyed.authority) destroyed.keys.push_back(authority);
  if (destroyed.keys.empty()) return destroyed;
  TRY(log_.destroy_keys(destroyed.keys));
  for (const audit::KeyId key : destroyed.keys) TRY(log_.retire_key(key));
  TRY(database_.run("DELETE FROM secrets WHERE agent = ?", {agent_key}));
  TRY(database_.run("DELETE FROM secret_authorities WHERE agent = ?", {agent_key}));
  return destroyed;
}

}  // namespace interlock::engine
