#include "rules/scenarios/stores.h"

#include "rules/policy/stores.h"

namespace interlock::rules {

void Stores::tell(const std::vector<const Rule*>& rules, const ToolCall& call, SessionState& state) const {
  for (const Rule* rule : rules) {
    const auto store = rule->recalls ? stores_.find(rule->recalls->name) : stores_.end();
    if (store == stores_.end()) continue;
    for (const std::string& slot : slots_read(keys_in(*rule->recalls, call.args))) {
      for (const std::string& owner : {std::string(), call.agent}) {
        const auto found = store->second.find({owner, slot});
        if (found != store->second.end()) state.recalled[rule->id].add(found->second);
      }
    }
  }
}

void Stores::add(const Policy& policy, const Strings& counted, const ToolCall& call, const Labels& labels) {
  for (const Rule& rule : policy.rules) {
    if (!rule.stores || !includes(counted, rule.id)) continue;
    add(rule.stores->name, rule.stores->is_own ? call.agent : "", keys_in(*rule.stores, call.args), labels);
  }
}

void Stores::add(const std::string& store, const std::string& owner, const Strings& keys, const Labels& labels) {
  for (const std::string& slot : slots_written(keys))
    stores_[store][{owner, slot}].add(labels.relayed(recall_cause(store)));
}

}  // namespace interlock::rules
