// Witnesses' cosignatures, in the C2SP format tlog-cosignature, and the table that keeps them with their checkpoints.
#pragma once

#include "base/sqlite/table.h"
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

// It gives what is stored, unchecked. For each witness that is its latest, and its last of each earlier hour.
class Cosignatures : public Table {
 public:
  using Table::Table;

  // By size, until `visit` returns false.
  Result<void> each(const std::function<Result<bool>(const Cosigned&)>& visit) const;
  // One for each witness.
  Result<std::vector<Cosigned>> latest() const;
  // The largest of this witness's that is no larger than `most`, or 0.
  Result<int64_t> size_of(const WitnessKey& witness, uint64_t most) const;
  // The largest checkpoint that was cosigned, as one note with all its cosignatures; empty if there is none.
  Result<std::string> best_checkpoint() const;
  Result<void> add(const Cosigned& cosigned);
};

}  // namespace interlock::audit
