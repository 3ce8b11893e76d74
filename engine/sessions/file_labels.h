// The labels that files carry from one session to the next, by their path on the host and by their identity. For the
// journal's thread alone.
#pragma once

#include <string>

#include "audit/write/log.h"
#include "engine/sessions/sessions.h"
#include "rules/facts/folder_walk.h"
#include "sandbox/interface/supervisor.h"

namespace interlock::engine {

class FileLabelStore {
 public:
  static Result<void> migrate(Database& database);
  explicit FileLabelStore(audit::Log& log) : log_(log) {}

  Result<bool> has_any();
  // `path` and all beneath it. A folder with too many entries to look for moved files in is given the worst of any.
  Result<sandbox::FileLabels> within(const std::string& path, size_t entries = rules::FolderWalk::kMaxEntries);
  // The same, without looking beneath `path` for files that were moved there.
  Result<sandbox::FileLabels> stored_within(const std::string& path);
  // Its own, and those of the folders above it.
  Result<sandbox::Labels> of(const std::string& path);
  // Adds marks, or with none removes them. The caller records why.
  Result<void> apply(const sandbox::FileLabels& changes);
  // As `apply`, with a record of the session's.
  Result<void> record(const Session& session, const sandbox::FileLabels& changes);

  // A file is labelled before it is written, so what it is can only be seen later. The first looks at the latest few
  // paths, and is cheap enough for every second. The second looks at and beneath all that were labelled since then.
  Result<void> identify_latest();
  Result<void> identify_since(Millis time);
  // At a start: those that were written while no daemon ran, or stored by path alone.
  Result<void> identify_unidentified();

 private:
  Result<sandbox::FileLabels> select(std::string_view condition, Database::Values values);
  Result<sandbox::FileLabels> by_path(const std::string& path);
  Result<std::string> key_of(const std::string& path);

  audit::Log& log_;
};

Json to_json(const sandbox::FileLabels& stains);

}  // namespace interlock::engine
