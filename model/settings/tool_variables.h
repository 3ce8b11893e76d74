// The variables of a user's shell that say which tools to use, and where those get their packages. No others reach a
// sandbox.
#pragma once

#include <map>

#include "base/json/json.h"
#include "base/text/text.h"

namespace interlock {

using ToolVariables = std::map<std::string, std::string>;

bool is_tool_variable(std::string_view name);
// Those among NAME=VALUE entries, without the passwords in their URLs.
ToolVariables tool_variables(const Strings& environment);
// This process's, as `exec` takes them.
Json own_tool_variables();

// `text` with each URL in it less its user, password, query and conda token.
std::string without_url_secrets(std::string_view text);

}  // namespace interlock
