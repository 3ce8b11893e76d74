#pragma once

#include "base/sqlite/table.h"
#include "base/text/amount.h"
#include "base/time/time.h"

namespace interlock::engine {

// What calls have added to the sums of each rule with `total`. A row has the running sum before and after it, so the
// sum within a window takes two look-ups, however many calls it holds.
class Totals : public Table {
 public:
  using Table::Table;
  Result<void> migrate();

  struct Sum {
    std::string scope;  // a session's id or an agent's key
    std::string rule;
    std::string name;  // rules::kSumOfAll, rules::kSumOfUnclear, or a keyed hash
  };

  // Of what was added after `time`.
  Result<Amount> since(const Sum& sum, Millis time);
  Result<void> add(const Sum& sum, const Amount& amount, Millis time, Millis expires);
  Result<void> remove_expired(Millis now);
  // The scope's keys are forgotten, and what they had counts against every key.
  Result<void> forget_keys(const std::string& scope);
  Result<void> remove_all(const std::string& scope);

 private:
  struct Latest {
    Millis time = 0;
    Amount sum;
  };
  Result<Latest> latest(const Sum& sum);
};

}  // namespace interlock::engine
