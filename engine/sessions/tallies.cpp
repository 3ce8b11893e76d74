#include "engine/sessions/tallies.h"

#include "rules/policy/totals.h"

namespace interlock::engine {
namespace {

using rules::Window;

std::string scope_of(const Session& session, Window per) {
  return per == Window::session ? std::to_string(session.id) : session.caller.agent_key();
}

// A session's calls are all entered at time 0.
Millis entry_time(const Store& store, Window per) { return per == Window::session ? 0 : store.log.now(); }
Millis window_start(const Store& store, Window per) {
  return per == Window::session ? -1 : store.log.now() - length_of(per);
}

Result<Totals::Sum> sum_named(Store& store, const Session& session, const std::string& rule, Window per,
                              std::string_view name) {
  Totals::Sum sum{scope_of(session, per), rule, std::string(name)};
  if (name == rules::kSumOfAll || name == rules::kSumOfUnclear) return sum;
  TRY_SET(const SecretKey system, store.log.key(audit::kSystemKey));
  sum.name = bytes_of(system.derive("totals").digest(Json(Strings{sum.scope, sum.rule, sum.name}).dump()));
  return sum;
}

}  // namespace

Result<void> recall_tallies(Store& store, const Session& session, const std::vector<const rules::Rule*>& rules,
                            const Json& args, rules::SessionState& state) {
  for (const rules::Rule* rule : rules) {
    if (rule->after) {
      const Window per = rule->after->per;
      TRY_SET(const int64_t calls, store.counts.since(scope_of(session, per), rule->id, window_start(store, per)));
      if (calls > 0) state.counts[rule->id] = static_cast<int>(calls);
    }
    if (!rule->total) continue;
    const Window per = rule->total->per;
    const auto sum_of = [&](std::string_view name) -> Result<Amount> {
      TRY_SET(const Totals::Sum sum, sum_named(store, session, rule->id, per, name));
      return store.totals.since(sum, window_start(store, per));
    };
    TRY_SET(const Amount earlier, rules::earlier_total(*rule->total, args, sum_of));
    if (earlier != Amount()) state.totals[rule->id] = earlier.text();
  }
  return {};
}

Result<void> count_call(Store& store, const Session& session, const rules::Policy& policy, const Strings& counted,
                        const Json& args) {
  if (counted.empty()) return {};
  for (const rules::Rule& rule : policy.rules) {
    if (!includes(counted, rule.id)) continue;
    if (rule.after) {
      const Window per = rule.after->per;
      TRY(store.counts.add(scope_of(session, per), rule.id, entry_time(store, per), length_of(per)));
    }
    if (!rule.total) continue;
    const Window per = rule.total->per;
    const Millis time = entry_time(store, per);
    const rules::Charge charge = rules::charge_of(*rule.total, args);
    for (const std::string& name : charge.sums) {
      TRY_SET(const Totals::Sum sum, sum_named(store, session, rule.id, per, name));
      TRY(store.totals.add(sum, charge.amount, time, per == Window::session ? INT64_MAX : time + length_of(per)));
    }
  }
  return {};
}

}  // namespace interlock::engine
