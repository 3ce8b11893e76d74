#include "rules/scenarios/tallies.h"

#include "rules/policy/totals.h"

namespace interlock::rules {

Tallies::Series& Tallies::series(const Rule& rule, Window per, std::string_view sum, const std::string& session,
                                 const ToolCall& call, Millis now) {
  Series& found = series_[{rule.id, per == Window::session ? session : call.agent, std::string(sum)}];
  while (per != Window::session && !found.calls.empty() && found.calls.front().first <= now - length_of(per)) {
    found.sum = found.sum - found.calls.front().second;
    found.calls.pop_front();
  }
  return found;
}

void Tallies::tell(const std::vector<const Rule*>& rules, const std::string& session, const ToolCall& call, Millis now,
                   SessionState& state) {
  for (const Rule* rule : rules) {
    if (rule->after)
      state.counts[rule->id] = static_cast<int>(series(*rule, rule->after->per, "", session, call, now).calls.size());
    if (!rule->total) continue;
    const Total& total = *rule->total;
    const auto sum_of = [&](std::string_view sum) { return series(*rule, total.per, sum, session, call, now).sum; };
    state.totals[rule->id] = earlier_total(total, call.args, sum_of).value_or(total.over).text();
  }
}

void Tallies::add(const Policy& policy, const Strings& counted, const std::string& session, const ToolCall& call,
                  Millis now) {
  for (const Rule& rule : policy.rules) {
    if (!includes(counted, rule.id)) continue;
    if (rule.after) series(rule, rule.after->per, "", session, call, now).calls.emplace_back(now, Amount());
    if (!rule.total) continue;
    const Charge charge = charge_of(*rule.total, call.args);
    for (const std::string& sum : charge.sums) {
      Series& charged = series(rule, rule.total->per, sum, session, call, now);
      charged.calls.emplace_back(now, charge.amount);
      charged.sum = charged.sum + charge.amount;
    }
  }
}

}  // namespace interlock::rules
