// The way in to a reviewer's tasks: plan one by its name, record the access if it needs that, and perform it.
#pragma once

#include "review/read/task.h"

namespace interlock::review {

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

}  // namespace interlock::review
