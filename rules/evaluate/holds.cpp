#include "rules/evaluate/holds.h"

namespace interlock::rules {
namespace {

// A web address stands for its host and port, since no two calls name quite the same page.
std::string target_name(const Destination& destination) {
  const std::optional<Endpoint> endpoint = destination.endpoint();
  if (!endpoint) return destination.kind == Destination::Kind::name ? Json(destination.text).dump() : destination.text;
  return (destination.plain_get ? std::string(Hold::kOnlyFetched) : "") + endpoint->text();
}

void add_holds(Hold hold, const Assessment& part, std::vector<Hold>& holds) {
  std::vector<Destination> targets = part.unvouched;
  targets.insert(targets.end(), part.unvouched_values.begin(), part.unvouched_values.end());
  // What is known only at run time could be anywhere.
  if (std::ranges::count(targets, Destination::Kind::unknown, &Destination::kind) > 0) {
    hold.reach = std::min(hold.reach, Hold::Reach::command);
  }
  if (targets.empty()) holds.push_back(hold);
  for (const Destination& target : targets) {
    hold.target = target_name(target);
    holds.push_back(hold);
  }
}

}  // namespace

std::vector<Hold> holds_of(const Policy& policy, const std::vector<Assessment>& parts, int data,
                           const std::vector<Score>& exposure) {
  std::vector<Hold> holds;
  for (size_t i = 0; i < parts.size(); ++i) {
    for (const Ability& ability : parts[i].abilities) {
      const Risk risk{data, exposure[i].level, ability.egress, ability.impact};
      if (risk.score() >= policy.ask_at) add_holds(ability.hold, parts[i], holds);
    }
    for (const Objection& objection : parts[i].objections) add_holds(objection.hold, parts[i], holds);
  }
  if (policy.ask_at == 0) holds.push_back({"a threshold that holds every call", Hold::Reach::command});
  std::ranges::sort(holds);
  holds.erase(std::ranges::unique(holds).begin(), holds.end());
  return holds;
}

}  // namespace interlock::rules
