// Where the log keeps its files within the home. docs/log.md describes them.
#pragma once

#include <string>

namespace interlock::audit {

inline std::string database_path(const std::string& home) { return home + "/audit.db"; }
// A recent checkpoint, outside the database so that an older copy of that cannot take its place unnoticed.
inline std::string checkpoint_file_path(const std::string& home) { return home + "/checkpoint"; }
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

}  // namespace interlock::audit
