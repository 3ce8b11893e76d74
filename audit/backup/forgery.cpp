#include "audit/backup/forgery.h"

#include "audit/backup/backup.h"
#include "audit/layout.h"
#include "base/os/files.h"
#include "base/sqlite/sqlite.h"

namespace interlock::audit {

// The table's own class cannot change a record, and a forger would not ask it.
Result<void> forge_copy(const std::string& home, const std::string& folder, int64_t index, std::string_view from,
                        std::string_view to) {
  TRY(make_folders(folder));
  TRY(copy_database(database_path(home), database_path(folder)));
  TRY_SET(Database copy, Database::open(database_path(folder), Database::Mode::write));
  return copy.run("UPDATE records SET body = CAST(replace(body, ?, ?) AS BLOB) WHERE idx = ?", {from, to, index});
}

}  // namespace interlock::audit
