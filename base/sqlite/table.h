#pragma once

#include "base/sqlite/sqlite.h"

namespace interlock {

// The SQL of one table, and the only kind of class that is given a database. It is a cheap view that serves the
// writer's transaction and a reader's snapshot alike, and it is valid while the database is.
class Table {
 public:
  explicit Table(Database& database) : database_(database) {}

 protected:
  Database& database_;
};

}  // namespace interlock
