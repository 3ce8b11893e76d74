#include "engine/call/policy_in_force.h"

#include <array>

#include "engine/agents/agents.h"

namespace interlock::engine {
namespace {

Result<std::string> hash_in_force(Database& database) {
  TRY_SET(const std::optional<Row> row, database.first("SELECT hash FROM policy_in_force"));
  return row ? row->bytes(0) : "";
}

}  // namespace

Result<void> PolicyInForce::migrate(Database& database) {
  static constexpr std::array kSteps = {"CREATE TABLE policy_in_force(id INTEGER PRIMARY KEY, hash TEXT NOT NULL)"};
  return database.migrate("policy_in_force", kSteps);
}

Result<void> PolicyInForce::set(audit::Log& log, std::shared_ptr<const rules::Policy> policy) {
  TRY_SET(const std::string previous, hash_in_force(log.database()));
  TRY(log.database().run("REPLACE INTO policy_in_force VALUES(1, ?)", {policy->hash}));
  std::erase_if(recent_, [&](const auto& kept) { return kept->hash != previous || kept->hash == policy->hash; });
  recent_.push_back(std::move(policy));
  return {};
}

Result<Context> PolicyInForce::update(audit::Log& log, Context context, const Caller& caller) const {
  TRY_SET(const std::string hash, hash_in_force(log.database()));
  auto host = context.policy->layers.empty() ? context.policy : context.policy->layers.front();
  if (host->hash == hash) {
    TRY_SET(const int64_t record, caller.is_named() ? Agents(log).latest_record(caller.user) : 0);
    if (record == context.agent_record) return context;
  } else {
    const auto found = std::ranges::find(recent_, hash, &rules::Policy::hash);
    if (found == recent_.end()) return unavailable("the policy is being replaced; try again");
    host = *found;
  }
  context.policy = std::move(host);
  return setting_of(log, std::move(context), caller);
}

}  // namespace interlock::engine
