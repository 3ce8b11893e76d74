#include "engine/commands/metering.h"

#include "rules/gather/targets.h"

namespace interlock::engine {

std::optional<sandbox::Metering> metering_of(const rules::Policy& policy, const sandbox::ProxyRequest& request,
                                             const Judgement& judgement, const std::vector<Allowance>& lines) {
  const bool is_vouched = !judgement.consent.approval.empty() || !judgement.entry.payload.session.vouched.empty();
  if (is_vouched || request.is_host_port || request.model != sandbox::ModelUse::none) return {};
  const rules::Part& part = judgement.facts().parts.front();
  // What is shared, as by a push, has been judged as a whole already.
  if (includes(part.acts, rules::Act::share) || includes(part.acts, rules::Act::fetch)) return {};
  const auto is_known = [&](const rules::Destination& to) { return to.is_loopback() || rules::is_trusted(policy, to); };
  if (std::ranges::all_of(part.destinations, is_known)) return {};
  return sandbox::Metering{.earlier = judgement.session.sent,
                           .installs = std::ranges::any_of(lines, &Allowance::installs),
                           .is_package_source = rules::matches_any(policy.network.packages, part.destinations.front())};
}

}  // namespace interlock::engine
