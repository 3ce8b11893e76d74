// Where the log keeps things: its files within the home, and its tables. docs/log.md describes them.
#pragma once

#include <array>
#include <string>

namespace interlock::audit {

inline std::string database_path(const std::string& home) { return home + "/audit.db"; }
// A recent checkpoint, outside the database so that an older copy of that cannot take its place unnoticed.
inline std::string anchor_path(const std::string& home) { return home + "/checkpoint"; }
inline std::string keys_path(const std::string& home) { return home + "/keys"; }
inline std::string signing_key_path(const std::string& home) { return keys_path(home) + "/signing.key"; }
inline std::string verifier_key_path(const std::string& home) { return keys_path(home) + "/verifier.pub"; }
inline std::string master_key_path(const std::string& home) { return keys_path(home) + "/master.key"; }
inline std::string payload_keys_path(const std::string& home) { return keys_path(home) + "/payload-keys.db"; }

constexpr int kRecordVersion = 1;
// The most that a C2SP tile can hold.
constexpr size_t kMaxRecordBytes = 65535;
// Subtrees below this level are not stored: hashing their at most 15 records again is cheaper than a row for each.
constexpr int kLowestStoredLevel = 4;

inline constexpr std::array kTables = {R"sql(
  CREATE TABLE records(idx INTEGER PRIMARY KEY, body BLOB);
  CREATE TABLE payloads(idx INTEGER PRIMARY KEY, sealed BLOB NOT NULL);
  CREATE TABLE tree(level INTEGER, position INTEGER, hash BLOB NOT NULL, PRIMARY KEY(level, position)) WITHOUT ROWID;
  CREATE TABLE checkpoints(size INTEGER PRIMARY KEY, note TEXT NOT NULL, kept INTEGER NOT NULL);
  CREATE TABLE key_counter(last INTEGER NOT NULL);
  INSERT INTO key_counter VALUES(1);
)sql"};

}  // namespace interlock::audit
