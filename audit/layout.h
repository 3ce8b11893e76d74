// Where the log keeps things: its files within the home, and its tables. docs/log.md describes them.
#pragma once

#include <array>
#include <string>

namespace interlock::audit {

inline std::string database_path(const std::string& home) { return home + "/audit.db"; }
// A recent checkpoint, outside the database so that an older copy of that cannot take its place unnoticed.
inline std::string anchor_path(const std::string& home) { return home + "/checkpoint"; }
// What the last verification found wrong, and who has read a log that could no longer record that.
inline std::string finding_path(const std::string& home) { return home + "/failed-verification.json"; }
inline std::string reads_apart_path(const std::string& home) { return home + "/reads-while-damaged.jsonl"; }
// Only a backup has one.
inline std::string manifest_path(const std::string& folder) { return folder + "/backup.json"; }
inline std::string keys_path(const std::string& home) { return home + "/keys"; }
inline std::string signing_key_path(const std::string& home) { return keys_path(home) + "/signing.key"; }
// The signing key that the next rotation will take.
inline std::string next_key_path(const std::string& home) { return keys_path(home) + "/next.key"; }
// The first key, whatever rotations have followed.
inline std::string verifier_key_path(const std::string& home) { return keys_path(home) + "/verifier.pub"; }
inline std::string master_key_path(const std::string& home) { return keys_path(home) + "/master.key"; }
inline std::string payload_keys_path(const std::string& home) { return keys_path(home) + "/payload-keys.db"; }

// The most that a C2SP tile can hold.
constexpr size_t kMaxRecordBytes = 65535;

inline constexpr std::array kTables = {R"sql(
  CREATE TABLE records(idx INTEGER PRIMARY KEY, body BLOB);
  CREATE TABLE payloads(idx INTEGER PRIMARY KEY, sealed BLOB NOT NULL);
  CREATE TABLE tree(level INTEGER, position INTEGER, hash BLOB NOT NULL, PRIMARY KEY(level, position)) WITHOUT ROWID;
  CREATE TABLE checkpoints(size INTEGER PRIMARY KEY, note TEXT NOT NULL, kept INTEGER NOT NULL);
  CREATE TABLE key_counter(last INTEGER NOT NULL);
  INSERT INTO key_counter VALUES(1);
)sql"};

// `rotations` and `alarms` only point to records, and those are what counts.
inline constexpr std::array kTrustTables = {R"sql(
  CREATE TABLE rotations(record INTEGER PRIMARY KEY, note TEXT NOT NULL);
  CREATE TABLE cosignatures(size INTEGER, witness TEXT, time INTEGER NOT NULL, note TEXT NOT NULL,
                            PRIMARY KEY(size, witness)) WITHOUT ROWID;
  CREATE INDEX cosignatures_by_witness ON cosignatures(witness, size);
  CREATE TABLE alarms(record INTEGER PRIMARY KEY, witness TEXT NOT NULL);
)sql"};

}  // namespace interlock::audit
