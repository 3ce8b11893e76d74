// Where this user's package managers download from. We keep no list of registries: theirs may be a company's mirror.
#pragma once

#include <map>

#include "base/text/text.h"

namespace interlock::setup {

struct PackageSources {
  std::map<std::string, Strings> hosts;  // as the policy's `packages` takes them, each with the managers that use it
  Strings silent;                        // managers that did not answer in time
};

// Of each address only the host and port are kept, so never a password or a token.
PackageSources find_package_sources();

}  // namespace interlock::setup
