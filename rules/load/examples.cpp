#include "rules/evaluate/assess.h"
#include "rules/gather/gather.h"
#include "rules/load/load.h"

namespace interlock::rules {

Result<void> check_examples(const Policy& policy) {
  const Scanner scanner(SecretKey::random(), {});
  for (const Rule& rule : policy.rules) {
    for (const Example& example : rule.examples) {
      const Result<Facts> facts = gather(policy, example.call, example_places(), scanner);
      if (!facts) return invalid("{}: {}", example.place, facts.error().message);
      SessionState session;
      if (rule.after) session.counts[rule.id] = rule.after->calls;
      const bool matched =
          std::ranges::any_of(assess(policy, example.call, applicable_to(policy, example.call), *facts, session),
                              [&](const Assessment& part) { return includes(part.rules, &rule); });
      if (matched == example.matches) continue;
      return invalid("{}: the rule \"{}\" {} this example; change the rule or the example", example.place, rule.id,
                     matched ? "matches, but should not match," : "does not match");
    }
  }
  return {};
}

}  // namespace interlock::rules
