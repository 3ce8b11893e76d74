// What decides when payloads may be erased.
#pragma once

#include "audit/write/log.h"
#include "base/sqlite/table.h"

namespace interlock::engine {

// A row only points to the record that placed the hold.
class LegalHolds : public Table {
 public:
  struct InForce {
    record::Record placed;
    record::Hold hold;
    std::string release_asked_by;
  };

  LegalHolds(Database& database, audit::Log& log) : Table(database), log_(log) {}
  Result<void> migrate();

  Result<std::vector<InForce>> all();
  // It adds the hold if it is new.
  Result<void> save(int64_t record, const std::string& release_asked_by);
  Result<void> remove(int64_t record);

 private:
  audit::Log& log_;
};

// When retention last ran, by which a leap of the clock is noticed.
class RetentionRuns : public Table {
 public:
  using Table::Table;
  Result<void> migrate();

  Result<Millis> last() { return database_.number("SELECT last FROM retention"); }
  Result<void> set_last(Millis time) { return database_.run("UPDATE retention SET last = ?", {time}); }
};

}  // namespace interlock::engine
