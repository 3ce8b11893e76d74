#pragma once

#include "sandbox/shadow/history.h"

namespace interlock::sandbox::undo {

// One path's changes, oldest first.
using Chain = std::vector<const shadow::Change*>;
using Chains = std::map<std::string, Chain>;

Chains chains_of(std::span<const shadow::Change> changes);
// Those that an undo from the record `from` on goes back through.
Chains chains_to_undo(const shadow::History& history, int64_t from);
// The versions of a file that no command in the chain wrote.
std::vector<const shadow::FileState*> owners_versions(const Chain& chain);

}  // namespace interlock::sandbox::undo
