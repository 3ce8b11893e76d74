// A reviewer's long reads of the log: queries, exports, reports. Each is written once, against a snapshot, and runs
// either in the command line or on a thread of the daemon, for the console and for users who cannot open the home.
#pragma once

#include "audit/read/source.h"
#include "base/json/fields.h"

namespace interlock::review {

using audit::StoredRecord;
using record::Record;

// An error from it means that nobody is listening any more, and the task should end.
class Output {
 public:
  virtual ~Output() = default;
  // A task gives either rows or the bytes of a file.
  virtual Result<void> row(const Json& row) = 0;
  virtual Result<void> bytes(std::string_view bytes) = 0;
  // Cheap enough to call for each record.
  virtual Result<void> progress(int64_t done, int64_t total) = 0;
};

// A function named like `query_task` makes one from its parameters, and rejects what is wrong with them.
struct Task {
  // If it reads payloads, that needs the role `review` and is recorded first, with its parameters.
  bool reads_payloads = false;
  // One that reads none is recorded too if this is set, wherever the log can be written.
  bool is_notable = false;
  // Returns a summary. One with "ok": false says that the thing checked is not right.
  std::function<Result<Json>(audit::Source& source, Output& output)> run;
  // Instead of `run`, for a task that has an answer even where the log cannot be opened.
  std::function<Result<Json>(const std::string& home, Output& output)> run_on_home;
};

}  // namespace interlock::review
