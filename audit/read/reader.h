// TEMPORARY: the whole file goes, once its users have moved to snapshot.h and the classes in audit/store.
#pragma once

#include "audit/layout.h"
#include "audit/read/snapshot.h"
#include "base/os/files.h"

namespace interlock::audit {

inline Result<Database> open_snapshot(const std::string& home) {
  TRY_SET(Snapshot log, Snapshot::open(home));
  return std::move(log.database());
}
inline Result<std::string> record_at(Database& log, int64_t index) { return Records(log).bytes_at(index); }
inline Result<std::string> sealed_payload_at(Database& log, int64_t index) { return Payloads(log).sealed_at(index); }
inline Result<std::string> latest_checkpoint(Database& log) { return Checkpoints(log).latest(); }
inline Result<void> each_record(Database& log, int64_t from, const Records::Visitor& visit) {
  return Records(log).each(from, visit);
}
inline NodeSource stored_nodes(Database& log) { return Tree(log).nodes(); }
inline Result<std::vector<Rotation>> list_rotations(Database& log) { return Rotations(log).all(); }
inline Result<KeyHistory> key_history(Database& log, const VerifierKey& key) { return Rotations(log).key_history(key); }
inline Result<VerifierKey> own_key(const std::string& home, Database&) {
  TRY_SET(const Snapshot log, Snapshot::open(home));
  return log.own_key();
}
inline Result<SignedHead> signed_head(const std::string& home, Database& log) {
  TRY_SET(const VerifierKey key, own_key(home, log));
  TRY_SET(const std::string note, latest_checkpoint(log));
  TRY_SET(const KeyHistory keys, key_history(log, key));
  TRY_SET(const Checkpoint checkpoint, keys.open(note));
  return SignedHead{note, checkpoint};
}

}  // namespace interlock::audit
