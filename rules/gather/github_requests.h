// What a sandbox's request to GitHub's API, made with the user's login, does to which repository. Pure.
#pragma once

#include "model/tool_call.h"
#include "rules/facts/facts.h"

namespace interlock::rules {

// Whether it changes nothing. Nobody else is then shown what it asks, whichever repository that is about.
bool is_github_read(const ToolCall& call);

// Gives the connection's part `fetch`, or its repositories and, if all that it does can be taken back, `contribute`.
void describe_github_request(const ToolCall& call, Part& part);

}  // namespace interlock::rules
