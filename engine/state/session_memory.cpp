#include "engine/state/session_memory.h"

namespace interlock::engine {

Result<std::vector<int64_t>> VouchingTexts::records(int64_t session, int64_t limit) {
  return database_.numbers("SELECT record FROM words WHERE session = ? ORDER BY is_prompt DESC, record DESC LIMIT ?",
                           {session, limit});
}

Result<void> VouchingTexts::add(int64_t session, int64_t record, bool is_prompt) {
  return database_.run("INSERT INTO words VALUES(?, ?, ?)", {session, is_prompt, record});
}

Result<void> VouchingTexts::remove_all(int64_t session) {
  return database_.run("DELETE FROM words WHERE session = ?", {session});
}

Result<Strings> Fingerprints::of(int64_t session) {
  Strings found;
  TRY(database_.each("SELECT print FROM prints WHERE session = ?", {session},
                     [&](const Row& row) { return found.push_back(row.bytes(0)), true; }));
  return found;
}

Result<void> Fingerprints::add(int64_t session, const Strings& fingerprints, int64_t most) {
  if (fingerprints.empty()) return {};
  TRY_SET(int64_t kept, database_.number("SELECT count(*) FROM prints WHERE session = ?", {session}));
  for (auto one = fingerprints.begin(); one != fingerprints.end() && kept < most; ++one) {
    TRY_SET(const int64_t added,
            database_.number("INSERT OR IGNORE INTO prints VALUES(?, ?) RETURNING 1", {session, Blob{*one}}));
    kept += added;
  }
  return {};
}

Result<void> Fingerprints::remove_all(int64_t session) {
  return database_.run("DELETE FROM prints WHERE session = ?", {session});
}

Result<int64_t> Counts::since(const std::string& scope, const std::string& rule, Millis time) {
  return database_.number("SELECT sum(calls) FROM counts WHERE scope = ? AND rule = ? AND time > ?",
                          {scope, rule, time});
}

Result<void> Counts::add(const std::string& scope, const std::string& rule, Millis time, Millis window) {
  TRY(database_.run("DELETE FROM counts WHERE scope = ? AND rule = ? AND time < ?", {scope, rule, time - window}));
  return database_.run("INSERT INTO counts VALUES(?, ?, ?, 1) ON CONFLICT DO UPDATE SET calls = calls + 1",
                       {scope, rule, time});
}

Result<void> Counts::remove_all(const std::string& scope) {
  return database_.run("DELETE FROM counts WHERE scope = ?", {scope});
}

Result<void> BackgroundJobs::migrate() {
  static constexpr std::array kSteps = {"CREATE TABLE background_jobs(session INTEGER PRIMARY KEY)"};
  return database_.migrate("recovery", kSteps);
}

Result<void> BackgroundJobs::set(int64_t session, bool has_any) {
  return database_.run(
      has_any ? "INSERT OR IGNORE INTO background_jobs VALUES(?)" : "DELETE FROM background_jobs WHERE session = ?",
      {session});
}

Result<std::vector<int64_t>> BackgroundJobs::all() { return database_.numbers("SELECT session FROM background_jobs"); }

Result<std::vector<int64_t>> BackgroundJobs::take_all() {
  return database_.numbers("DELETE FROM background_jobs RETURNING session");
}

}  // namespace interlock::engine
