// Reading a run of records so that none can be hidden: by number, without an index, and hashed up to a signed
// checkpoint.
#pragma once

#include "audit/read/source.h"
#include "base/time/time.h"

namespace interlock::audit {

struct Period {
  std::optional<Millis> from;  // both ends are included
  std::optional<Millis> to;
};

// Of a time as records write it; 0 if it is damaged.
inline Millis millis_of(std::string_view time) { return parse_time(time).value_or(TimeSpan()).first; }
// When a record was stamped.
inline Millis time_of(const record::Record& record) { return millis_of(record.time); }

// The records from `first` up to, and without, `end`.
struct Run {
  int64_t first = 0;
  int64_t end = 0;
};

// By halving, since times never go back. It checks nothing.
Result<Run> run_of(Source& source, const Period& period);

struct Coverage {
  Run run;
  std::string checkpoint;  // the signed note that the run was proved against
  uint64_t checkpoint_size = 0;

  Json json() const;
};

enum class OnDamage {
  fail,  // with an `invalid` error
  note,  // in the source, and go on with every record that can still be read
};
using RecordVisitor = std::function<Result<void>(const StoredRecord&)>;

// Visits each record of the period in order. The record on either side is checked too, which proves that the period
// has no other. What was visited is proved only once this returns.
Result<Coverage> scan(Source& source, const Period& period, OnDamage on_damage, const RecordVisitor& visit);

// Proves the log's last `count` records against its latest checkpoint, and notes any damage in `source`.
Result<void> check_last_records(Source& source, int64_t count);

}  // namespace interlock::audit
