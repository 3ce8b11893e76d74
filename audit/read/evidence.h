// Reading a run of records so that none can be hidden: by number, without an index, and hashed up to a signed
// checkpoint.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "audit/read/source.h"
#include "base/time/time.h"

namespace interlock::audit {

struct Period {
  std::optional<Millis> from;  // both ends are included
  std::optional<Millis> to;
};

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

// Visits each record of the period in order, with its exact bytes. The record on either side is checked too, which
// proves that the period has no other. What was visited is proved only once this returns; an `invalid` error means that
// the log is not sound.
Result<Coverage> scan(Source& source, const Period& period,
                      const std::function<Result<void>(const Json& envelope, const std::string& body)>& visit);

// The same, but it notes damage in `source` and goes on, with every record that can still be read.
Result<Coverage> survey(Source& source, const Period& period,
                        const std::function<Result<void>(const Json& envelope, const std::string& body)>& visit);

// Proves the log's last `count` records against its latest checkpoint, and notes any damage in `source`.
Result<void> survey_end(Source& source, int64_t count);

}  // namespace interlock::audit
