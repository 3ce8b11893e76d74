// The schema `interlock` in the fleet's database. Its statements are in sql/.
#pragma once

#include "base/time/time.h"
#include "fleet/database/postgres.h"

namespace interlock::fleet {

struct SqlFile {
  std::string_view name;
  std::string_view text;
};

// Compiled in by cmake/fleet.cmake.
std::vector<SqlFile> sql_files();

// Creates or upgrades it, if need be. Any number of programs may do so at once.
Result<void> migrate(Postgres& database);
// That, and the roles with their rights.
Result<void> set_up_roles(Postgres& database);
// For readers, which cannot migrate. False if nothing was ever shipped there; an error for another format than ours.
Result<bool> has_schema(Postgres& database);

// The one clock that hosts and approvers share.
Result<Millis> database_clock(Postgres& database);

}  // namespace interlock::fleet
