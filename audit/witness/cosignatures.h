// Witnesses' cosignatures, in the C2SP format tlog-cosignature, and the table that keeps them with their checkpoints.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/sqlite/sqlite.h"
#include "base/time/time.h"
#include "model/settings/witness_key.h"

namespace interlock::audit {

// Pure. When the witness cosigned the note; nothing if no line is its; an error if its line is wrong.
Result<std::optional<Millis>> cosigned_at(std::string_view note, const WitnessKey& witness);

struct Cosigned {
  std::string witness;  // its key, as the daemon was given it
  uint64_t size = 0;
  Millis time = 0;   // by the witness's clock
  std::string note;  // the checkpoint, with the log's signature and the witness's
};

// These give what a log stores, unchecked. For each witness that is its latest, and its last of each earlier hour.
// By size, from `from_size` on, until `visit` returns false.
Result<void> each_cosigned(Database& log, uint64_t from_size,
                           const std::function<Result<bool>(const Cosigned&)>& visit);
// One for each witness.
Result<std::vector<Cosigned>> latest_cosigned(Database& log);
// The largest checkpoint that was cosigned, as one note with all its cosignatures; empty if there is none.
Result<std::string> witnessed_checkpoint(Database& log);

Result<void> keep_cosigned(Database& log, const Cosigned& cosigned);

}  // namespace interlock::audit
