// What calls are judged by. It stays the same until a policy changes or someone presses stop.
#pragma once

#include "approvals/stops/stops.h"
#include "engine/state/store.h"

namespace interlock::engine {

using approvals::Stop;
using approvals::Stops;

struct Context {
  std::shared_ptr<const rules::Policy> policy;
  std::string home;
  std::string policy_file;
  std::shared_ptr<const Stops> stops;
  std::shared_ptr<const Strings> granted;  // for a named agent, the only folders of the host that it may work in
  int64_t agent_record = 0;                // and the record that gave it those and its policy
};

// The rest are for the journal's thread.

// The host's, with a named agent's own policy and folders. The policy is made anew, which is too slow for every call.
Result<Context> context_of(Store& store, Context host, const AgentId& agent);
Result<std::shared_ptr<const rules::Policy>> policy_of(Store& store, std::shared_ptr<const rules::Policy> host,
                                                       const AgentId& agent);
// A call takes its context on the loop, and a change of policy may be recorded before the call is. So the journal has
// the last word.
Result<Context> up_to_date(Store& store, Context taken, const AgentId& agent);

}  // namespace interlock::engine
