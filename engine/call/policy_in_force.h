// A policy holds from its record on. A call takes its context on the loop, and a reload may be recorded before the call
// is, so the journal has the last word. For the journal's thread alone.
#pragma once

#include <memory>
#include <vector>

#include "audit/write/log.h"
#include "engine/call/call.h"

namespace interlock::engine {

class PolicyInForce {
 public:
  static Result<void> migrate(Database& database);

  // In the transaction that records `policy`.
  Result<void> set(audit::Log& log, std::shared_ptr<const rules::Policy> policy);
  // `context`, with the host's policy and the agent's own as the log now has them.
  Result<Context> update(audit::Log& log, Context context, const Caller& caller) const;

 private:
  // The table says which one holds, since it is rolled back with the record.
  std::vector<std::shared_ptr<const rules::Policy>> recent_;
};

}  // namespace interlock::engine
