// The host's policy, which holds from its record on.
#pragma once

#include "base/sqlite/table.h"
#include "rules/policy/policy.h"

namespace interlock::engine {

class PolicyInForce : public Table {
 public:
  using Table::Table;
  Result<void> migrate();

  // In the transaction that records `policy`.
  Result<void> set(std::shared_ptr<const rules::Policy> policy);
  Result<std::shared_ptr<const rules::Policy>> get();

 private:
  Result<std::string> hash();

  // The table says which one holds, since it is rolled back with the record.
  std::vector<std::shared_ptr<const rules::Policy>> recent_;
};

}  // namespace interlock::engine
