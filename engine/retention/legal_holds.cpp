#include "engine/retention/legal_holds.h"

#include <array>

#include "approvals/people/approvers.h"
#include "audit/legal_hold.h"
#include "engine/agents/agents.h"

namespace interlock::engine {
namespace {

using audit::Log;

constexpr size_t kHoldIdLength = 8;

// The record that placed each, with who has asked for its release.
Result<std::vector<Json>> holds_in_force(Log& log) {
  TRY_SET(const std::vector<Row> rows,
          log.database().all("SELECT record, release_asked_by FROM holds ORDER BY record"));
  std::vector<Json> holds;
  for (const Row& row : rows) {
    TRY_SET(Json placed, log.envelope(row.integer(0)));
    holds.push_back(row.bytes(1).empty() ? placed : placed.set("release_asked_by", row.bytes(1)));
  }
  return holds;
}

Result<Json> record_hold(Log& log, const Approver& by, Json fields, const std::string& why) {
  TRY_SET(const int64_t record,
          log.append("hold", fields.set("by", by.name), audit::kSystemKey, Json().set("why", why)));
  return fields.set("record", record);
}

}  // namespace

Result<void> migrate_holds(Database& database) {
  static constexpr std::array kSteps = {
      "CREATE TABLE holds(record INTEGER PRIMARY KEY, release_asked_by TEXT NOT NULL)"};
  return database.migrate("holds", kSteps);
}

Result<Json> place_hold(Log& log, const Approver& by, const std::string& agent, const std::string& session,
                        const std::string& why) {
  if (!agent.empty() && lower(agent) != kDefaultAgent) {
    // A deleted agent's payloads can still be in the log.
    TRY_SET(const int64_t known, log.database().number("SELECT 1 FROM agents WHERE name = ?", {lower(agent)}));
    if (known == 0) return invalid("there has been no agent \"{}\"; `interlock agents list` shows them", agent);
  }
  Json fields = Json::object({{"hold", random_id(kHoldIdLength)}, {"state", "placed"}});
  if (!agent.empty()) fields.set("of_agent", lower(agent));
  if (!session.empty()) fields.set("of_session", session);
  TRY(log.database().run("INSERT INTO holds VALUES(?, '')", {log.size()}));
  TRY_SET(Json placed, record_hold(log, by, fields, why));
  // So that a misspelt session shows. It may yet begin, so that is no error.
  TRY_SET(const int64_t covered,
          log.database().number("SELECT count(*) FROM sessions WHERE ? IN ('', agent) AND ? IN ('', name)",
                                {lower(agent), session}));
  return placed.set("sessions", covered);
}

Result<Json> release_hold(Log& log, const Approver& by, const std::string& id, const std::string& why) {
  TRY_SET(const std::vector<Json> holds, holds_in_force(log));
  const auto hold =
      std::ranges::find_if(holds, [&](const Json& one) { return one["hold"].string() == lower(trim(id)); });
  if (hold == holds.end()) return invalid("there is no hold \"{}\"; `interlock audit holds` lists them", id);
  TRY_SET(const Roster roster, approvals::Approvers(log.database()).load());
  // Only from the command line can a second person come to it.
  const auto is_second = [&](const Approver& other) {
    return other.may("administer") && other.user && other.name != by.name;
  };
  const std::string& asker = (*hold)["release_asked_by"].string();
  const bool is_released = std::ranges::none_of(roster.people(), is_second) || (!asker.empty() && asker != by.name);
  const int64_t placed = (*hold)["index"].integer();
  TRY(is_released ? log.database().run("DELETE FROM holds WHERE record = ?", {placed})
                  : log.database().run("UPDATE holds SET release_asked_by = ? WHERE record = ?", {by.name, placed}));
  return record_hold(
      log, by, Json::object({{"hold", (*hold)["hold"]}, {"state", is_released ? "released" : "release_asked"}}), why);
}

Result<Json> list_holds(Log& log, const Approver&) {
  TRY_SET(std::vector<Json> holds, holds_in_force(log));
  for (Json& hold : holds) {
    TRY_SET(const Json payload, log.payload(hold));
    hold.set("why", payload["why"]);
  }
  return Json(std::move(holds));
}

Result<std::string> hold_on(Log& log, const Caller& session) {
  TRY_SET(const std::vector<Json> holds, holds_in_force(log));
  const auto found = std::ranges::find_if(
      holds, [named = session.fields()](const Json& hold) { return audit::hold_covers(hold, named); });
  return found == holds.end() ? "" : (*found)["hold"].string();
}

Result<std::string> hold_on_agent(Log& log, const Caller& agent) {
  TRY_SET(const std::vector<Json> holds, holds_in_force(log));
  for (const Json& hold : holds) {
    const Json& session = hold["of_session"];
    if (!audit::hold_covers(hold, agent.fields().set("session", session))) continue;
    TRY_SET(const int64_t has_it,
            log.database().number("SELECT 1 FROM sessions WHERE name = ? AND agent = ? AND user = ?",
                                  {session.string(), agent.agent, agent.user}));
    if (session.is_null() || has_it != 0) return hold["hold"].string();
  }
  return "";
}

}  // namespace interlock::engine
