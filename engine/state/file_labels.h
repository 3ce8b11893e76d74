// The labels that files carry from one session to the next, by their path on the host and by their identity.
#pragma once

#include "engine/state/file_identities.h"
#include "rules/facts/folder_walk.h"

namespace interlock::engine {

class FileLabelTable : public Table {
 public:
  FileLabelTable(Database& database, audit::Log& log, FileIdentities& identities)
      : Table(database), log_(log), identities_(identities) {}
  Result<void> migrate();

  Result<bool> has_any();
  // `path` and all beneath it. A folder with too many entries to look for moved files in is given the worst of any.
  Result<sandbox::FileLabels> within(const std::string& path, size_t entries = rules::FolderWalk::kMaxEntries);
  // The same, without looking beneath `path` for files that were moved there.
  Result<sandbox::FileLabels> stored_within(const std::string& path);
  // Its own, and those of the folders above it.
  Result<sandbox::Labels> of(const std::string& path);
  // Adds labels, or with none removes them. The caller records why.
  Result<void> apply(const sandbox::FileLabels& changes);

  // The labels that these paths have lost since then, so that an undo can bring them back with the files.
  Result<sandbox::FileLabels> lost_since(const std::set<std::string>& paths, Millis time);
  Result<void> forget_lost_before(Millis time);

  // A file is labelled before it is written, so what it is can only be seen later. The first looks at the latest few
  // paths, and is cheap enough for every second. The second looks at and beneath all that were labelled since then.
  Result<void> identify_latest();
  Result<void> identify_since(Millis time);
  // At a start: those that were written while no daemon ran, or stored by path alone.
  Result<void> identify_unidentified();

 private:
  Result<sandbox::FileLabels> select(std::string_view condition, Database::Values values);
  Result<void> identify(std::string_view condition, Database::Values values, bool beneath);
  Result<sandbox::FileLabels> by_path(const std::string& path);
  Result<std::string> key_of(const std::string& path);

  audit::Log& log_;
  FileIdentities& identities_;
};

Json to_json(const sandbox::FileLabels& file_labels);

}  // namespace interlock::engine
