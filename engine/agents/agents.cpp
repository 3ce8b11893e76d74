#include "engine/agents/agents.h"

#include <unistd.h>

#include <array>

#include "base/text/path.h"
#include "rules/load/agent_policy.h"

namespace interlock::engine {

std::string hash_of_token(std::string_view token) { return std::string(bytes_of(sha256({token}))); }

bool is_among(const std::string& path, const Strings& folders) {
  return std::ranges::any_of(folders, [&](const std::string& folder) { return is_within(path, folder); });
}

Result<void> Agents::migrate(Database& database) {
  // A deleted agent's row stays, so that its user is never given out again.
  static constexpr std::array kSteps = {R"sql(
    CREATE TABLE agents(
      user INTEGER PRIMARY KEY, name TEXT NOT NULL, state INTEGER NOT NULL, token_hash BLOB NOT NULL,
      key INTEGER NOT NULL, created INTEGER NOT NULL, record INTEGER NOT NULL, destroyed TEXT NOT NULL DEFAULT '{}');
    CREATE UNIQUE INDEX agents_by_name ON agents(name) WHERE state < 2;
  )sql"};
  return database.migrate("agents", kSteps);
}

Result<std::vector<Agent>> Agents::select(std::string_view condition, Database::Values values) {
  const std::string sql =
      fmt::format("SELECT name, user, state, token_hash, key, created, record FROM agents WHERE {}", condition);
  TRY_SET(const std::vector<Row> rows, log_.database().all(sql, values));
  std::vector<Agent> agents;
  for (const Row& row : rows) {
    Agent& agent = agents.emplace_back(Agent{row.bytes(0), static_cast<uid_t>(row.integer(1)),
                                             static_cast<Agent::State>(row.integer(2)), row.bytes(3), row.integer(4),
                                             row.integer(5), row.integer(6)});
    TRY_SET(const Json envelope, log_.envelope(agent.record));
    if (envelope["kind"] != Json("agent") || envelope["user"] != Json(agent.user))
      return unavailable("what is stored of the agent {} was altered", agent.name);
    TRY_SET(const Json payload, log_.payload(envelope));
    agent.owner = envelope["owner"].string();
    agent.folders = payload["folders"].strings();
    agent.policy = payload["policy"].string();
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
  return log_.database().number("SELECT record FROM agents WHERE user = ?", {user});
}

Result<void> Agents::save(Agent& agent, Json fields) {
  fields.set("agent", agent.name).set("user", agent.user).set("owner", agent.owner);
  const Json payload = Json::object({{"folders", agent.folders}, {"policy", agent.policy}});
  TRY_SET(agent.record, log_.append("agent", std::move(fields), agent.key, payload));
  if (agent.created == 0) agent.created = agent.record;
  // Or an older copy of the log could be put back, and with it an old token.
  log_.keep_checkpoint();
  return log_.database().run(
      "INSERT INTO agents(user, name, state, token_hash, key, created, record) VALUES(?1, ?2, ?3, ?4, ?5, ?6, ?7) "
      "ON CONFLICT(user) DO UPDATE SET state = ?3, token_hash = ?4, record = ?7",
      {agent.user, agent.name, static_cast<int>(agent.state), Blob{agent.token_hash}, agent.key, agent.created,
       agent.record});
}

Result<std::shared_ptr<const rules::Policy>> policy_of(audit::Log& log, std::shared_ptr<const rules::Policy> host,
                                                       const Caller& caller) {
  TRY_SET(const Context context, setting_of(log, {std::move(host)}, caller));
  return context.policy;
}

Result<Context> setting_of(audit::Log& log, Context host, const Caller& caller) {
  if (!caller.is_named()) return host;
  TRY_SET(const Agent agent, Agents(log).of_user(caller.user));
  TRY_SET(host.policy, rules::tighten(host.policy, agent.policy));
  host.granted = std::make_shared<const Strings>(agent.folders);
  return host;
}

Result<bool> owns(audit::Log& log, const Approver& person, const Caller& agent) {
  if (!agent.is_named()) return person.user == agent.user;
  TRY_SET(const Agent named, Agents(log).of_user(agent.user));
  return person.name == named.owner;
}

Result<Caller> find_agent(audit::Log& log, const std::string& name, std::optional<int64_t> user) {
  if (lower(trim(name)) == kDefaultAgent)
    return Caller{std::string(kDefaultAgent), user ? static_cast<uid_t>(*user) : ::geteuid()};
  TRY_SET(const Agent agent, Agents(log).named(name));
  if (agent.state != Agent::State::active) return invalid("the agent {} is being deleted", agent.name);
  if (user && *user != agent.user) return invalid("--user goes only with the agent \"{}\"", kDefaultAgent);
  return agent.caller();
}

}  // namespace interlock::engine
