#include "engine/state/calls.h"

namespace interlock::engine {

Result<void> Calls::migrate() {
  static constexpr std::array kTables = {R"sql(
    CREATE TABLE calls(
      session INTEGER, id TEXT, identity BLOB NOT NULL, stage INTEGER NOT NULL, decision INTEGER NOT NULL,
      outcome INTEGER NOT NULL, expires INTEGER NOT NULL, data INTEGER NOT NULL, untrusted INTEGER NOT NULL,
      PRIMARY KEY(session, id)) WITHOUT ROWID;
    CREATE INDEX running_calls ON calls(stage) WHERE stage = 3;
  )sql"};
  return database_.migrate("calls", kTables);
}

Result<std::vector<CallState>> Calls::select(std::string_view condition, Database::Values values) {
  TRY_SET(const std::vector<Row> rows, database_.all(fmt::format("SELECT * FROM calls WHERE {}", condition), values));
  std::vector<CallState> calls;
  calls.reserve(rows.size());
  for (const Row& row : rows) {
    calls.push_back({row.integer(0), row.bytes(1), to_digest(row.bytes(2)).value_or(Digest()),
                     static_cast<CallState::Stage>(row.integer(3)), row.integer(4), row.integer(5), row.integer(6),
                     static_cast<int>(row.integer(7)), static_cast<int>(row.integer(8))});
  }
  return calls;
}

Result<std::optional<CallState>> Calls::find(int64_t session, const std::string& id) {
  TRY_SET(std::vector<CallState> found, select("session = ? AND id = ?", {session, id}));
  return found.empty() ? std::optional<CallState>() : std::move(found.front());
}

Result<std::vector<CallState>> Calls::running() { return select("stage = 3", {}); }

Result<std::optional<CallState>> Calls::latest(int64_t session) {
  TRY_SET(std::vector<CallState> found, select("session = ? AND stage > 0 ORDER BY decision DESC LIMIT 1", {session}));
  return found.empty() ? std::optional<CallState>() : std::move(found.front());
}

Result<void> Calls::save(const CallState& call) {
  return database_.run("INSERT OR REPLACE INTO calls VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?)",
                       {call.session, call.id, Blob{bytes_of(call.identity)}, static_cast<int>(call.stage),
                        call.decision, call.outcome, call.expires, call.data, call.untrusted});
}

Result<void> Calls::remove_all(int64_t session) {
  return database_.run("DELETE FROM calls WHERE session = ?", {session});
}

}  // namespace interlock::engine
