// Reading records, checkpoints and proofs. None of it needs a secret or the daemon, and none of it verifies the log.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "audit/tree/checkpoint.h"
#include "audit/tree/merkle.h"
#include "base/result.h"
#include "base/sqlite/sqlite.h"

namespace interlock::audit {

// A read-only connection that sees the log as it is now, however much is appended meanwhile.
Result<Database> open_snapshot(const std::string& home);

// Those of rotations, cosignatures and alarms, which a log that no newer daemon has opened lacks.
Result<bool> has_trust_tables(Database& log);

// The first key, as the home names it: from its key file or, in a copy without one, from record 0.
Result<VerifierKey> own_key(const std::string& home, Database& log);

Result<std::string> latest_checkpoint(Database& log);
struct SignedHead {
  std::string note;
  Checkpoint checkpoint;
};
// The latest checkpoint, if it is signed by the key that the home's own leads to.
Result<SignedHead> signed_head(const std::string& home, Database& log);

Result<std::string> record_at(Database& log, int64_t index);
// Empty if the record has none, or it is gone.
Result<std::string> sealed_payload_at(Database& log, int64_t index);
// In order, until `visit` returns false.
Result<void> each_record(Database& log, int64_t from,
                         const std::function<Result<bool>(int64_t index, const std::string& body)>& visit);

// Valid while `log` is.
NodeSource stored_nodes(Database& log);

// A C2SP tlog-proof of one record against the latest checkpoint, with the record's bytes as its `extra`.
Result<std::string> proof_file(Database& log, int64_t index);
// The same against a checkpoint of the caller's choice.
Result<std::string> proof_file(Database& log, int64_t index, const std::string& note);

}  // namespace interlock::audit
