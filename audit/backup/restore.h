// Putting a backup in a home without forking its log. docs/backup.md describes it.
#pragma once

#include <cstdint>
#include <string>

#include "base/json/json.h"
#include "base/result.h"

namespace interlock::audit {

struct RestorePlan {
  std::string backup;
  std::string keys;          // a folder; if empty, the backup's own or else the home's
  std::string since;         // the log's last checkpoint, if one was kept elsewhere
  bool is_complete = false;  // the operator's word, which counts only where nothing says otherwise
  bool new_origin = false;
};

// Nothing in the home changes until the backup has verified, and its former database is moved aside, never deleted.
// Returns what was done: `origin`, `key`, `records`, `erased_again`, and perhaps `previous_origin`, `earlier`, `found`.
Result<Json> restore(const std::string& home, const RestorePlan& plan);

}  // namespace interlock::audit
