// Where git would connect, read from its configuration files.
#pragma once

#include "rules/facts/destination.h"
#include "rules/facts/repository.h"
#include "rules/shell/words/field.h"

namespace interlock::rules::shell {

struct GitTargets {
  std::vector<Destination> destinations;
  Strings repositories;  // with an empty one for each that cannot be named
};

// Those of `remote`, a name or an address, from `folder`. With no `remote`, those of every remote that git might
// choose. A local path has no destination. Anything that may redirect git gives an unknown one.
GitTargets git_targets(const std::optional<Field>& remote, const std::string& folder, const std::string& home,
                       bool may_have_switched);

// Of every remote that `folder` has now.
Remotes git_remotes(const std::string& folder, const std::string& home);
// Of remotes with these addresses.
Strings git_repositories_at(const Strings& addresses, const std::string& home);
// The repositories among which a client such as gh chooses when it is given none. None if that is not certain.
Strings usual_repositories(const std::string& folder, const std::string& home);

}  // namespace interlock::rules::shell
