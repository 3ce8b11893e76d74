// Putting a backup in a home without forking its log. docs/backup.md describes it.
#pragma once

#include <cstdint>

#include "base/result.h"

namespace interlock::audit {

struct RestorePlan {
  std::string backup;
  std::string keys;          // a folder; if empty, the backup's own or else the home's
  std::string since;         // the log's last checkpoint, if one was kept elsewhere
  bool is_complete = false;  // the operator's word, which counts only where nothing says otherwise
  bool new_origin = false;
};

struct Restored {
  std::string origin;
  std::string key;
  std::string previous_origin;  // if the origin is new, and the backup is then kept in the folder `earlier`
  std::string earlier;
  std::string found;  // the folder of what the home held before, if it held anything
  uint64_t records = 0;
  uint64_t erased_again = 0;
  void fields(auto& f) {
    f.always("origin", origin, "key", key, "records", records, "erased_again", erased_again);
    f.if_set("previous_origin", previous_origin, "earlier", earlier, "found", found);
  }
};

// Nothing in the home changes until the backup has verified, and its former database is moved aside, never deleted.
Result<Restored> restore(const std::string& home, const RestorePlan& plan);

}  // namespace interlock::audit
