#include "engine/state/definitions.h"

#include "model/tool_call.h"

namespace interlock::engine {

Result<void> Definitions::migrate() {
  static constexpr std::array kSteps = {
      "CREATE TABLE definitions(agent TEXT, tool TEXT, digest TEXT, PRIMARY KEY(agent, tool, digest)) WITHOUT ROWID",
      "CREATE TABLE listed_changes(agent TEXT, tool TEXT, digest TEXT, PRIMARY KEY(agent, tool)) WITHOUT ROWID"};
  return database_.migrate("definitions", kSteps);
}

Result<Definitions::Standing> Definitions::standing(const AgentId& agent, const std::string& tool,
                                                    const Json& definition) {
  TRY_SET(const std::optional<Row> row,
          database_.first("SELECT count(*), max(digest = ?) FROM definitions WHERE agent = ? AND tool = ?",
                          {digest_of_definition(definition), agent.agent_key(), tool}));
  return row->integer(0) == 0 ? Standing::first : row->integer(1) != 0 ? Standing::accepted : Standing::changed;
}

Result<void> Definitions::note_listing(const AgentId& agent, const std::string& tool, const Json& definition,
                                       Standing standing) {
  if (standing != Standing::changed) {
    return database_.run("DELETE FROM listed_changes WHERE agent = ? AND tool = ?", {agent.agent_key(), tool});
  }
  return database_.run("INSERT OR REPLACE INTO listed_changes VALUES(?, ?, ?)",
                       {agent.agent_key(), tool, digest_of_definition(definition)});
}

Result<bool> Definitions::has_changed(const AgentId& agent, const std::string& tool, const Json& definition) {
  if (!definition.is_null()) {
    TRY_SET(const Standing found, standing(agent, tool, definition));
    return found == Standing::changed;
  }
  if (is_built_in(tool)) return false;
  TRY_SET(const std::optional<Row> row,
          database_.first("SELECT 1 FROM listed_changes WHERE agent = ? AND tool = ? AND (agent, tool, digest) "
                          "NOT IN (SELECT agent, tool, digest FROM definitions)",
                          {agent.agent_key(), tool}));
  return row.has_value();
}

Result<void> Definitions::accept(const AgentId& agent, const std::string& tool, const Json& definition) {
  if (definition.is_null()) {
    return database_.run("INSERT OR IGNORE INTO definitions SELECT * FROM listed_changes WHERE agent = ? AND tool = ?",
                         {agent.agent_key(), tool});
  }
  return database_.run("INSERT OR IGNORE INTO definitions VALUES(?, ?, ?)",
                       {agent.agent_key(), tool, digest_of_definition(definition)});
}

Result<int64_t> Definitions::remove_all(const AgentId& agent) {
  TRY(database_.run("DELETE FROM listed_changes WHERE agent = ?", {agent.agent_key()}));
  TRY(database_.run("DELETE FROM definitions WHERE agent = ?", {agent.agent_key()}));
  return database_.number("SELECT changes()");
}

}  // namespace interlock::engine
