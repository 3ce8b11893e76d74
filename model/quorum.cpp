#include "model/quorum.h"

namespace interlock {
namespace {

bool is_met(const Quorum::Need& need, const Quorum::Voters& voters) {
  return std::ranges::count_if(voters, [&](const Strings& groups) { return need.admits(groups); }) >= need.people;
}

}  // namespace

bool Quorum::Need::admits(const Strings& member_of) const {
  return groups.empty() || std::ranges::find_first_of(groups, member_of) != groups.end();
}

void Quorum::add(const Quorum& other) {
  for (const Need& need : other.needs) add_once(needs, need);
  exclude_owner = exclude_owner || other.exclude_owner;
  protected_keys = protected_keys || other.protected_keys;
}

int Quorum::people() const {
  int most = 1;
  for (const Need& need : needs) most = std::max(most, need.people);
  return most;
}

bool Quorum::is_met_by(const Voters& voters) const {
  return !voters.empty() && std::ranges::all_of(needs, [&](const Need& need) { return is_met(need, voters); });
}

bool Quorum::is_helped_by(const Strings& groups, const Voters& voters) const {
  return needs.empty() ||
         std::ranges::any_of(needs, [&](const Need& need) { return need.admits(groups) && !is_met(need, voters); });
}

Strings Quorum::conditions() const {
  Strings phrases;
  for (const Need& need : needs) {
    const std::string who = need.people == 1 ? "one person" : fmt::format("{} different people", need.people);
    phrases.push_back(need.groups.empty() ? who : fmt::format("{} from the group {}", who, join(need.groups, " or ")));
  }
  if (exclude_owner) phrases.emplace_back("someone other than the agent's owner");
  if (protected_keys) phrases.emplace_back("a key that the agent's own user cannot use");
  return phrases;
}

Json Quorum::json() const {
  Json json = Json::object();
  const auto need_json = [](const Need& need) {
    return Json::object({{"people", need.people}, {"groups", need.groups}});
  };
  if (!needs.empty()) json.set("needs", json_array(needs, need_json));
  if (exclude_owner) json.set("exclude_owner", true);
  if (protected_keys) json.set("protected_keys", true);
  return json;
}

Quorum Quorum::from(const Json& json) {
  Quorum quorum{{}, json["exclude_owner"].boolean(), json["protected_keys"].boolean()};
  for (const Json& need : json["needs"].items()) {
    quorum.needs.push_back({static_cast<int>(need["people"].integer()), need["groups"].strings()});
  }
  return quorum;
}

}  // namespace interlock
