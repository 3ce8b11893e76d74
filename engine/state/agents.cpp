#include "engine/state/agents.h"

#include "base/text/path.h"

namespace interlock::engine {

std::string hash_of_token(std::string_view token) { return std::string(bytes_of(sha256({token}))); }

bool is_among(const std::string& path, const Strings& folders) {
  return std::ranges::any_of(folders, [&](const std::string& folder) { return is_within(path, folder); });
}

Result<void> Agents::migrate() {
  // A deleted agent's row stays, so that its user is never given out again.
  static constexpr std::array kSteps = {R"sql(
    CREATE TABLE agents(
      user INTEGER PRIMARY KEY, name TEXT NOT NULL, state INTEGER NOT NULL, token_hash BLOB NOT NULL,
      key INTEGER NOT NULL, created INTEGER NOT NULL, record INTEGER NOT NULL, destroyed TEXT NOT NULL DEFAULT '{}');
    CREATE UNIQUE INDEX agents_by_name ON agents(name) WHERE state < 2;
  )sql"};
  return database_.migrate("agents", kSteps);
}

Result<std::vector<Agent>> Agents::select(std::string_view condition, Database::Values values) {
  const std::string sql =
      fmt::format("SELECT name, user, state, token_hash, key, created, record FROM agents WHERE {}", condition);
  TRY_SET(const std::vector<Row> rows, database_.all(sql, values));
  std::vector<Agent> agents;
  for (const Row& row : rows) {
    Agent& agent = agents.emplace_back(Agent{row.bytes(0), static_cast<uid_t>(row.integer(1)),
                                             static_cast<Agent::State>(row.integer(2)), row.bytes(3), row.integer(4),
                                             row.integer(5), row.integer(6)});
    TRY_SET(const record::Record latest, log_.read(agent.record));
    if (!latest.is<record::Agent>() || latest.subject().user != agent.user)
      return unavailable("what is stored of the agent {} was altered", agent.name);
    TRY_SET(const Json payload, log_.payload(latest));
    codec::read(payload, agent);
    agent.owner = latest.as<record::Agent>()->owner;
  }
  return agents;
}

Result<std::vector<Agent>> Agents::all() { return select("state < 2 ORDER BY name", {}); }

Result<Agent> Agents::named(const std::string& name) {
  TRY_SET(std::vector<Agent> found, select("state < 2 AND name = ?", {lower(trim(name))}));
  if (found.empty()) return invalid("there is no agent \"{}\"; `interlock agents list` shows them", name);
  return std::move(found.front());
}

Result<Agent> Agents::of_user(uid_t user) {
  TRY_SET(std::vector<Agent> found, select("user = ?", {user}));
  if (found.empty()) return unavailable("the database has lost the agent whose user is {}", user);
  return std::move(found.front());
}

Result<int64_t> Agents::latest_record(uid_t user) {
  return database_.number("SELECT record FROM agents WHERE user = ?", {user});
}

Result<void> Agents::save(Agent& agent, const std::string& by, const Strings& changes) {
  const record::Agent changed{{agent.name, agent.user}, agent.owner, changes, by};
  TRY_SET(agent.record, log_.append(changed, agent.key, codec::write(agent)));
  if (agent.created == 0) agent.created = agent.record;
  // Or an older copy of the log could be put back, and with it an old token.
  log_.keep_checkpoint();
  return database_.run(
      "INSERT INTO agents(user, name, state, token_hash, key, created, record) VALUES(?1, ?2, ?3, ?4, ?5, ?6, ?7) "
      "ON CONFLICT(user) DO UPDATE SET state = ?3, token_hash = ?4, record = ?7",
      {agent.user, agent.name, static_cast<int>(agent.state), Blob{agent.token_hash}, agent.key, agent.created,
       agent.record});
}

Result<AgentId> Agents::find(const std::string& name, std::optional<int64_t> user) {
  if (lower(trim(name)) == kDefaultAgent)
    return AgentId{std::string(kDefaultAgent), user ? static_cast<uid_t>(*user) : ::geteuid()};
  TRY_SET(const Agent agent, named(name));
  if (agent.state != Agent::State::active) return invalid("the agent {} is being deleted", agent.name);
  if (user && *user != agent.user) return invalid("--user goes only with the agent \"{}\"", kDefaultAgent);
  return agent.id();
}

Result<bool> Agents::is_owner(const Approver& person, const AgentId& agent) {
  if (!agent.is_named()) return person.user == agent.user;
  TRY_SET(const Agent owned, of_user(agent.user));
  return person.name == owned.owner;
}

Result<bool> Agents::has_had(const std::string& name) {
  TRY_SET(const int64_t known, database_.number("SELECT 1 FROM agents WHERE name = ?", {name}));
  return known != 0;
}

Result<bool> Agents::has_given(uid_t user) {
  TRY_SET(const int64_t taken, database_.number("SELECT 1 FROM agents WHERE user = ?", {user}));
  return taken != 0;
}

Result<DeletionProgress> Agents::progress_of(const Agent& agent) {
  TRY_SET(const std::optional<Row> row,
          database_.first("SELECT destroyed FROM agents WHERE user = ? AND state = 1", {agent.user}));
  if (!row) return invalid("the agent {} is not being deleted", agent.name);
  TRY_SET(const Json stored, Json::parse(row->bytes(0)));
  return codec::read<DeletionProgress>(stored);
}

Result<void> Agents::save_progress(const Agent& agent, const DeletionProgress& progress) {
  return database_.run("UPDATE agents SET state = 1, token_hash = x'', destroyed = ? WHERE user = ?",
                       {codec::write(progress).dump(), agent.user});
}

Result<void> Agents::set_deleted(const Agent& agent) {
  return database_.run("UPDATE agents SET state = 2, destroyed = '{}' WHERE user = ?", {agent.user});
}

}  // namespace interlock::engine
