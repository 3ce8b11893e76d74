// What the database says of a host, and whether that agrees with its pin.
#pragma once

#include "audit/pins/pins.h"
#include "audit/tree/rotation.h"
#include "fleet/database/postgres.h"

namespace interlock::fleet {

using audit::Pin;
using audit::Pins;

// A row of the table `hosts`, which proves nothing.
struct Enrolled {
  int64_t id = 0;
  std::string origin;
  std::string key;
  std::string name;

  static constexpr const char* kColumns = "h.id, h.origin, h.key, h.name";
  static Enrolled at(const Table& rows, int row);
  // The database could rename a host, so the name in its pin comes first.
  std::string pinned_name(const std::optional<Pin>& pin) const { return pin && !pin->name.empty() ? pin->name : name; }
};

// A host's keys as the database has them. An `invalid` error means that they do not lead through the pinned one.
Result<audit::KeyHistory> keys_of(Postgres& database, const Enrolled& host, const std::optional<Pin>& pin);

}  // namespace interlock::fleet
