#include "engine/tools/agent_places.h"

namespace interlock::engine {

Result<void> add_agent(sandbox::Command& command, sandbox::WorkspaceSpec& /*workspace*/, LastingHomes& /*homes*/,
                       const Context& /*context*/, const Call& call, const Judgement& /*judgement*/) {
  command.agent = call.execution->agent;
  return {};
}

}  // namespace interlock::engine
