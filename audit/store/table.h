#pragma once

#include "base/sqlite/sqlite.h"

namespace interlock::audit {

// The SQL of one table. It is a cheap view that serves the writer's transaction and a reader's snapshot alike, and it
// is valid while the database is.
class Table {
 public:
  explicit Table(Database& database) : database_(database) {}

 protected:
  Database& database_;
};

}  // namespace interlock::audit
