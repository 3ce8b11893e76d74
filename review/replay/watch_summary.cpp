#include "review/replay/watch_summary.h"

#include "audit/query/facets.h"
#include "rules/facts/payload.h"

namespace interlock::review {
namespace {

// The rule to look at first, to change the verdict.
std::string cause_of(const record::Decision& recorded, const rules::Decision& decision) {
  if (recorded.deciding_rules && !recorded.deciding_rules->empty()) return recorded.deciding_rules->front();
  for (const std::string& id : decision.rules) {
    if (decision.reason.starts_with("rule " + id + " ")) return id;
  }
  if (decision.reason.starts_with("no rule c")) return "(unmatched)";
  const rules::Score& higher = decision.egress.level >= decision.impact.level ? decision.egress : decision.impact;
  return higher.rule.empty() ? "(no rule)" : higher.rule;
}

}  // namespace

void WatchSummary::take(const record::Record& record, const Json& payload) {
  const auto* call = record.as<record::Decision>();
  if (call == nullptr) return;
  ++calls_;
  if (!call->would || audit::effective_verdict(record) != "watched") return;
  ++watched_;
  const rules::Decision decision = rules::DecisionPayload::from(payload).decision;
  const std::string rule = cause_of(*call, decision);
  Group& group = groups_[{std::string(name_of(*call->would)), call->tool, rule}];
  group = {*call->would, call->tool, rule, group.calls + 1, record.index, payload.is_null() ? Json() : decision.reason};
}

std::vector<WatchSummary::Group> WatchSummary::groups() const {
  std::vector<Group> list;
  list.reserve(groups_.size());
  for (const auto& [key, group] : groups_) list.push_back(group);
  std::ranges::stable_sort(list, std::greater(), &Group::calls);
  return list;
}

}  // namespace interlock::review
