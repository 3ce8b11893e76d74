// Copies of the log that are consistent although the daemon goes on writing. docs/backup.md describes them.
#pragma once

#include "audit/verify/verify.h"

namespace interlock::audit {

struct Backup {
  std::string note;  // its latest checkpoint
  Checkpoint checkpoint;
  std::string time;

  // From the manifest, which is written last: a folder without one is no whole backup.
  static Result<Backup> read(const std::string& folder);
};

// `folder` is new or empty, and so is `keys`, where the secret keys go. That may be `folder`'s own keys folder.
Result<Backup> back_up(const std::string& home, const std::string& folder, const std::optional<std::string>& keys);

// One snapshot, without free pages, so with no trace of what was deleted. It is on disk when this returns.
Result<void> copy_database(const std::string& from, const std::string& to);
// Nothing if there is no such file.
Result<void> copy_small_file(const std::string& from, const std::string& to);
// From one keys folder to another.
Result<void> copy_keys(const std::string& from, const std::string& to);

}  // namespace interlock::audit
