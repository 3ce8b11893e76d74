#include "engine/call/definitions.h"

#include <array>

namespace interlock::engine {

Result<void> Definitions::migrate(Database& database) {
  static constexpr std::array kSteps = {
      "CREATE TABLE definitions(agent TEXT, tool TEXT, digest TEXT, PRIMARY KEY(agent, tool, digest)) WITHOUT ROWID",
      "CREATE TABLE listed_changes(agent TEXT, tool TEXT, digest TEXT, PRIMARY KEY(agent, tool)) WITHOUT ROWID"};
  return database.migrate("definitions", kSteps);
}

Result<Definitions::Standing> Definitions::standing(const std::string& tool, const Json& definition) {
  TRY_SET(const std::optional<Row> row,
          log_.database().first("SELECT count(*), max(digest = ?) FROM definitions WHERE agent = ? AND tool = ?",
                                {digest_of_definition(definition), agent_, tool}));
  return row->integer(0) == 0 ? Standing::first : row->integer(1) != 0 ? Standing::accepted : Standing::changed;
}

Result<void> Definitions::note_listing(const std::string& tool, const Json& definition, Standing standing) {
  if (standing != Standing::changed) {
    return log_.database().run("DELETE FROM listed_changes WHERE agent = ? AND tool = ?", {agent_, tool});
  }
  return log_.database().run("INSERT OR REPLACE INTO listed_changes VALUES(?, ?, ?)",
                             {agent_, tool, digest_of_definition(definition)});
}

Result<bool> Definitions::has_changed(const std::string& tool, const Json& definition) {
  if (!definition.is_null()) {
    TRY_SET(const Standing found, standing(tool, definition));
    return found == Standing::changed;
  }
  if (is_built_in(tool)) return false;
  TRY_SET(const std::optional<Row> row,
          log_.database().first("SELECT 1 FROM listed_changes WHERE agent = ? AND tool = ? AND (agent, tool, digest) "
                                "NOT IN (SELECT agent, tool, digest FROM definitions)",
                                {agent_, tool}));
  return row.has_value();
}

Result<void> Definitions::accept(const std::string& tool, const Json& definition) {
  if (definition.is_null()) {
    return log_.database().run(
        "INSERT OR IGNORE INTO definitions SELECT * FROM listed_changes WHERE agent = ? AND tool = ?", {agent_, tool});
  }
  return log_.database().run("INSERT OR IGNORE INTO definitions VALUES(?, ?, ?)",
                             {agent_, tool, digest_of_definition(definition)});
}

}  // namespace interlock::engine
