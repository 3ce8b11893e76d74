// A reviewer's long reads of the log: queries, exports, reports. Each is written once, against a snapshot, and runs
// either in the command line or on a thread of the daemon, for the console and for users who cannot open the home.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "audit/read/source.h"
#include "base/json/fields.h"
#include "model/records/record.h"

namespace interlock::review {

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

// By name: "query", "export" and so on. Parameters come from the network too, so none may name a file.
Result<Task> plan(std::string_view name, const Json& params);

// `error`, and that the log is damaged if it is.
Failure with_known_damage(const std::string& home, const Error& error);
// If the log was found damaged, the summary says how, as `damage`.
Result<Json> perform(const Task& task, const std::string& home, Output& output);
// The fields of a task's `access` record.
record::Access access_fields(std::string_view by, std::string_view name, const Json& params);
// What it keeps of a task's parameters. A search for someone's data must not outlast its erasure, so of
// what was searched for in payloads it keeps only that it was given.
Json access_payload(const Json& params);

// Each reads its parameters and rejects what is wrong with them; `plan` asks whether anything was.
Task query_task(Fields& fields);
Task timeline_task(Fields& fields);
Task explain_task(Fields& fields);
// Every record with its payload unmasked, for judging again.
Task replay_task(Fields& fields);
Task export_task(Fields& fields);
Task bundle_task(Fields& fields);
Task statistics_task(Fields& fields);
Task report_task(Fields& fields);
Task verify_task(Fields& fields);
Task recompute_task(Fields& fields);
// Only proves a period's records against the latest checkpoint.
Task cover_task(Fields& fields);

}  // namespace interlock::review
