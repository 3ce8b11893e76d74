// When nothing was enforced because no daemon ran, as far as records can tell.
#pragma once

#include "audit/read/evidence.h"
#include "review/report/statistics_tallies.h"

namespace interlock::review {

// Not every record is one: some kinds are also written while no daemon runs.
bool is_sign_of_life(const Json& envelope);

class Uptime {
 public:
  explicit Uptime(const audit::Period& period) : period_(period) {}

  // Takes the records in order: the period's, after the daemon's last one from before it.
  void take(const Json& envelope);
  // `next` is the first record after the period, or null.
  void finish(const Json& next);

  Json json() const { return gaps_.json().set("total_ms", total_); }

 private:
  void add_gap(Millis until, std::string_view cause, const Json& record);

  audit::Period period_;
  std::optional<Millis> alive_;  // when the daemon last wrote
  bool stopped_ = false;
  Millis heartbeat_ = 5 * kMinute;  // until a start says otherwise
  CappedList gaps_;
  Millis total_ = 0;
};

}  // namespace interlock::review
