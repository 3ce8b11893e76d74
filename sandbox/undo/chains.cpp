#include "sandbox/undo/chains.h"

namespace interlock::sandbox::undo {

Chains chains_of(std::span<const shadow::Change> changes) {
  Chains chains;
  for (const shadow::Change& change : changes) {
    if (!is_same(change.before, change.after)) chains[change.path].push_back(&change);
  }
  return chains;
}

Chains chains_to_undo(const shadow::History& history, int64_t from) {
  Chains chains = chains_of(history.changes_of(history.first_step_from(from), SIZE_MAX));
  if (history.gaps(from).empty()) return chains;
  // An undo outlasts what it took back. To go back through it, and no further, would do that damage again.
  for (auto& one : chains) {
    Chain& chain = one.second;
    for (auto end = chain.end(); end != chain.begin(); --end) {
      const shadow::Change& change = **std::prev(end);
      const shadow::Step& step = history.steps()[change.step];
      const auto began_there = [&](const shadow::Change* earlier) { return is_same(earlier->before, change.after); };
      if (!step.is_undo || step.record == from || std::any_of(chain.begin(), end, began_there)) continue;
      chain.erase(chain.begin(), end);
      break;
    }
  }
  std::erase_if(chains, [](const auto& one) { return one.second.empty(); });
  return chains;
}

std::vector<const shadow::FileState*> owners_versions(const Chain& chain) {
  std::vector<const shadow::FileState*> versions;
  for (size_t at = 0; at < chain.size(); ++at) {
    const shadow::Change& change = *chain[at];
    if (at == 0 || (!change.may_follow_mapped_write && !chain[at - 1]->has_left(change.before)))
      versions.push_back(&change.before);
  }
  return versions;
}

}  // namespace interlock::sandbox::undo
