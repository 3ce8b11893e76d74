// Works out what an agent needs inside a sandbox, from its data file and from its user's settings and variables.
#pragma once

#include "setup/profiles/description.h"

namespace interlock::setup {

// That of the program, if there is one: NAME.toml in the first of `folders` that has it, or else a built-in one.
Result<std::optional<AgentDescription>> find_description(std::string_view program, const Strings& folders);

struct AgentStart {
  std::string program;  // as it was typed
  std::string workspace;
  int64_t wait_seconds = 0;  // for a person, when a tool call is held
};

Result<AgentProfile> profile_for(const AgentDescription& agent, const AgentStart& start);

}  // namespace interlock::setup
