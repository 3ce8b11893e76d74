#include "engine/consent/halts.h"

#include <array>

#include "engine/consent/voiding.h"

namespace interlock::engine {
namespace {

Json whom(const std::string& agent) {
  return agent == Stops::kAll ? Json::object({{"all", true}}) : Json::object({{"agent", agent}});
}

}  // namespace

Result<void> Halts::migrate(Database& database) {
  static constexpr std::array kSteps = {
      "CREATE TABLE halts(agent TEXT PRIMARY KEY, record INTEGER NOT NULL, lifted INTEGER NOT NULL) WITHOUT ROWID"};
  return database.migrate("halts", kSteps);
}

Result<void> Halts::catch_up(const Stops& stops) {
  for (const auto& [agent, stop] : stops.agents) {
    TRY_SET(const int64_t known, log_.database().number("SELECT 1 FROM halts WHERE agent = ? AND NOT lifted", {agent}));
    if (known != 0) continue;
    Json fields = whom(agent).set("since", format_time(stop.since));
    if (!stop.by.empty()) fields.set("by", stop.by);
    const Json payload = stop.why.empty() ? Json() : Json::object({{"why", stop.why}});
    TRY_SET(const int64_t record, log_.append("halt", fields, audit::kSystemKey, payload));
    TRY(log_.database().run("INSERT OR REPLACE INTO halts VALUES(?, ?, 0)", {agent, record}));
    TRY(void_after_stop(log_, stops));
  }
  return {};
}

Result<void> Halts::recall(Stops& stops) {
  TRY_SET(const std::vector<Row> rows, log_.database().all("SELECT agent, record FROM halts WHERE NOT lifted"));
  for (const Row& row : rows) {
    TRY_SET(const Json halt, log_.envelope(row.integer(1)));
    stops.agents[row.bytes(0)] = {parse_time(halt["since"].string()).value_or(TimeSpan()).first, halt["by"].string()};
  }
  return {};
}

Result<void> Halts::lift(const std::string& agent, const std::string& by) {
  TRY(log_.append("resume", whom(agent).set("by", by)));
  return log_.database().run("UPDATE halts SET lifted = 1 WHERE agent = ?", {agent});
}

Result<int64_t> Halts::latest(const std::string& agent) {
  return log_.database().number("SELECT max(record) FROM halts WHERE agent IN (?, ?)", {agent, Stops::kAll});
}

}  // namespace interlock::engine
