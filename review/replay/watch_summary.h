// The calls that watch mode let through, grouped by what would have stopped them.
#pragma once

#include "model/records/record.h"

namespace interlock::review {

class WatchSummary {
 public:
  struct Group {
    Verdict would{};
    std::string tool;
    std::string rule;
    int64_t calls = 0;
    int64_t record = 0;  // the latest, which gave `reason`
    Json reason;         // null if that call is erased
    void fields(auto& f) {
      f.always("would", would, "tool", tool, "rule", rule, "calls", calls, "record", record, "reason", reason);
    }
  };

  // The payload is null if it is erased or damaged.
  void take(const record::Record& record, const Json& payload);

  size_t calls() const { return calls_; }
  size_t watched() const { return watched_; }
  // The largest first.
  std::vector<Group> groups() const;

 private:
  std::map<Strings, Group> groups_;
  size_t calls_ = 0;
  size_t watched_ = 0;
};

}  // namespace interlock::review
