#include "engine/state/policy_in_force.h"

namespace interlock::engine {

Result<void> PolicyInForce::migrate() {
  static constexpr std::array kSteps = {"CREATE TABLE policy_in_force(id INTEGER PRIMARY KEY, hash TEXT NOT NULL)"};
  return database_.migrate("policy_in_force", kSteps);
}

Result<std::string> PolicyInForce::hash() {
  TRY_SET(const std::optional<Row> row, database_.first("SELECT hash FROM policy_in_force"));
  return row ? row->bytes(0) : "";
}

Result<void> PolicyInForce::set(std::shared_ptr<const rules::Policy> policy) {
  TRY_SET(const std::string previous, hash());
  TRY(database_.run("REPLACE INTO policy_in_force VALUES(1, ?)", {policy->hash}));
  std::erase_if(recent_, [&](const auto& kept) { return kept->hash != previous || kept->hash == policy->hash; });
  recent_.push_back(std::move(policy));
  return {};
}

Result<std::shared_ptr<const rules::Policy>> PolicyInForce::get() {
  TRY_SET(const std::string in_force, hash());
  const auto found = std::ranges::find(recent_, in_force, &rules::Policy::hash);
  if (found == recent_.end()) return unavailable("the policy is being replaced; try again");
  return *found;
}

}  // namespace interlock::engine
