// Where git would connect, read from its configuration files.
#pragma once

#include "rules/facts/destination.h"
#include "rules/shell/words/field.h"

namespace interlock::rules::shell {

// The destinations of `remote`, a name or an address, from `folder`. With no `remote`, those of every remote that git
// might choose. A local path has none. Anything that may redirect git gives an unknown destination.
std::vector<Destination> git_destinations(const std::optional<Field>& remote, const std::string& folder,
                                          const std::string& home);

}  // namespace interlock::rules::shell
